#!/bin/bash
# gpu: the ceilings and the kernels of three surveys
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

began=$SECONDS
for n in 1 2 3; do record "survey$n" --device cuda --refresh; done
[[ -n $REPLAY ]] || figure 'A survey takes' "$(((SECONDS - began + 1) / 3)) s"

# shellcheck disable=SC2016
figures '
  (.[0].devices[0] | ["GPU", "\(.name), driver \(.driver)"]),
  ( .[0].devices[0] as $gpu
    | [.[].devices[0].probes[] | select(.ceiling != "read_curve")]
    | group_by([.ceiling, .condition])[]
    | (map(.value) | (max - min) / median) as $range
    | sort_by(.value)[length / 2 | floor]
    | $gpu.peaks[.ceiling | sub("^dram_(read|write|copy)$"; "dram")] as $peak
    | $gpu.peak_clocks[.ceiling] as $peak_clock
    | [ ([.ceiling, .condition // empty] | join(", ")),
        ([ if .ceiling | test("latency|launch") then "\(.value * 1e9 | digits(1)) ns"
           elif $peak_clock then "\(.value / 1e12 | digits(1)) TFLOP/s at \(.clock / 1e6 | round) MHz"
           else "\(.value / 1e9 | digits(1)) GB/s" end,
           if $peak then "\(.value / $peak | percent(1)) of the peak" else empty end,
           if $peak_clock then "\(.value / $peak * $peak_clock / .clock | percent(1)) at that clock"
           else empty end,
           "range \($range | percent(2))" ] | join("; ")) ] ),
  ( .[0] | races[] | select(.op == "gemv" or .op == "transpose")
    | [ "\(.op) \(.name)",
        "\(.bytes / .seconds / 1e9 | round) GB/s; \(.of_yardstick | digits(3)) of the read or copy; " +
        "\(.of_vendor | digits(2))x cuBLAS" ] )' survey1 survey2 survey3
