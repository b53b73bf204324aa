#!/bin/bash
# cpu: a survey, and three runs of each kernel
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

[[ -n $REPLAY ]] || timed 'A survey' "$HEADROOM" --device cpu --refresh

names=()
for n in 1 2 3; do
  record "cpu-gemv$n" bench gemv --device cpu --budget 2s --shape 5672x10864 --layout n,t
  record "cpu-transpose$n" bench transpose --device cpu --budget 2s --shape 8192x8192 --shape 8000x8000
  names+=("cpu-gemv$n" "cpu-transpose$n")
done
figures '(.[0].devices[0] | ["CPU", "\(.name), \(.spec.processors) threads, \(.spec.simd)"]),
  ( map(races[]) | group_by([.op, .name])[]
    | [ "\(.[0].op) \(.[0].name)",
        "\(map(.bytes / .seconds / 1e9) | span(0)) GB/s; \(map(.of_yardstick) | span(2)) of the read " +
        "or copy; \(map(.of_vendor // empty) | if . == [] then "no" else span(2) + "x" end) OpenBLAS" ] )' \
  "${names[@]}"
