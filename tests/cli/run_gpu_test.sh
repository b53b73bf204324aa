#!/bin/bash
# `headroom run` on real CUDA programs.
programs=$(realpath "$(dirname "$0")/../programs")
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

if ! command -v nvcc >/dev/null || ! "$program" ceilings --device cuda >out 2>err; then
  echo "This needs nvcc and a GPU."
  exit 77
fi
nvcc -std=c++20 -arch=native "$programs/workloads.cu" -o workloads -ldl
LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname "$(realpath "$(command -v nvcc)")")/../lib64
export LD_LIBRARY_PATH

# usage: traces NAME JQ_CONDITION
traces() {
  exits 0 run --json "$1.json" -- ./workloads "$1"
  [[ ! -s out ]] || fail "tracing $1 wrote to standard output"
  satisfies "$1.json" ".trace.dropped == 0 and ($2)"
}

traces healthy '.findings == [] and (.results | length) == 1'
satisfies healthy.json '.results[0] | .impl == "spin" and .traced.calls == 100 and .launch.block[0] == 256'
satisfies healthy.json '.results[0].seconds | . > 195e-6 and . < 220e-6'
satisfies healthy.json '.trace | (.timelines[0] | .startup + .busy + .idle + .exit + (.loading // 0)) / .wall | . > 0.999 and . < 1.001'
for id in launch-bound too-few-threads low-occupancy wave-quantization local-memory gpu-idle slow-transfer; do
  traces "$id" ".findings[0].id == \"$id\""
done

traces streams '.trace.timelines[0] | .streams == 4 and .busy < 0.03'
satisfies streams.json '.results[0].traced.total > 0.08 and all(.findings[]; .id != "too-few-threads")'
traces graph '.results[0].traced | .calls == 300 and .graph_calls == 300'
traces workers '.trace.processes == 2 and .results[0].traced.calls == 200'
traces reset '.results[0].traced.calls == 200'
traces late-cublas '.results[0] | .shape == [512, 512, 512] and .dtype == "f32" and .traced.calls == 5'
traces nothing '.results == []'
holds err "used no GPU"

exits 3 run --json children.json -- sh -c './workloads healthy; ./workloads healthy; exit 3'
satisfies children.json '.trace.processes == 2 and .results[0].traced.calls == 200'

for signal in 6 9 11 15; do
  exits $((128 + signal)) run --json "crash$signal.json" -- ./workloads signal "$signal"
  satisfies "crash$signal.json" ".trace.signal == $signal and .results[0].traced.calls == 100"
done

CUBLASLT_LOG_LEVEL=2 exits 0 run -- ./workloads late-cublas
holds out "Adesc="
holds err "CUBLASLT_LOG_LEVEL or"
