#!/bin/bash
# gpu: the overhead of `headroom run`, and its memory over ten million launches
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

[[ -z $REPLAY ]] || skip 'it leaves no runs to replay'
command -v nvcc >/dev/null || skip 'no nvcc'
nvcc -std=c++20 -arch=native "$ROOT/tests/programs/workloads.cu" -o workloads -ldl
LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname "$(realpath "$(command -v nvcc)")")/../lib64
export LD_LIBRARY_PATH

# usage: overhead LABEL WORKLOAD NUMBER...
overhead() {
  local plain traced
  plain=$(./workloads "${@:2}")
  traced=$("$HEADROOM" run -- ./workloads "${@:2}" 2>/dev/null)
  figure "$1" "$(awk "BEGIN { printf \"%.1f to %.1f us, %+.1f%%\", $plain, $traced, 100 * ($traced / $plain - 1) }")"
}
overhead '100 us kernels' time-kernels 3000 100000
overhead '100 us kernels, each waited for' time-kernels 3000 100000 1
overhead '10 us kernels' time-kernels 20000 10000
overhead 'Empty kernels' time-kernels 50000 0
overhead 'f32 GEMMs of 1408^3' time-gemms 2000 1408
overhead 'f32 GEMMs of 1280^3, each waited for' time-gemms 2000 1280 1
CUBLASLT_LOG_LEVEL=1 overhead 'The same, without shapes' time-gemms 2000 1280 1
overhead 'f32 GEMMs of 64^3' time-gemms 20000 64

for launches in 1000000 10000000; do
  # shellcheck disable=SC2016
  "$HEADROOM" run --json many.json -- sh -c \
    './workloads megabytes-after "$0"; awk "/VmHWM/ { print int(\$2 * 1.024e-3) }" /proc/$PPID/status' \
    "$launches" >megabytes 2>/dev/null
  { read -r program && read -r collector; } <megabytes
  figure "$launches launches from graphs" "$(jq -r \
    '"\(.results[0].traced.calls) counted, \(.trace.dropped) dropped"' many.json
  ); program $program MB, Headroom $collector MB"
done
figure 'The program untraced' "$(./workloads megabytes-after 100000) MB"
