#!/bin/bash
# The injected library, in a program that plays CUPTI.
root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

exits 0 run -- true
if grep -q 'build has no CUDA' err; then exit 77; fi
c++ -std=c++20 -shared -fPIC -Wl,-z,relro,-z,now -I"$root/src" "$root/tests/programs/fake_cupti.cpp" -o libcupti.so
c++ "$PWD/libcupti.so" -o fake
ulimit -c 0

whole='(.devices | length) == 2 and [.results[].traced.calls] == [2500, 2500] and .trace.dropped == 7'
for ending in exit fork; do
  exits 0 run --json run.json -- ./fake "$ending"
  satisfies run.json "$whole and .trace.processes == 1"
  lacks err abruptly
done
holds err "Dropped records: 7"
holds err "launch-bound"

exits 134 run --json run.json -- ./fake abort
satisfies run.json "$whole"

exits 0 run --json run.json -- sh -c './fake exit & ./fake exit & ./fake taken; wait'
satisfies run.json '.trace.processes == 3 and [.results[].traced.calls] == [5000, 5000]'
holds err "CUPTI is in use already"

exits 0 run -- ./fake profile
holds err "tried to use CUPTI"
