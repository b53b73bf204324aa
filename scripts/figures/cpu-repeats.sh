#!/bin/bash
# cpu: what compare makes of repeats of one benchmark
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

repeats=11
for ((n = 1; n <= repeats; ++n)); do
  record "cpu-rep$n" bench gemv --device cpu --shape 2048x2048
  slow_down "cpu-rep$n" "cpu-slow$n" 2
done
false_alarms=$(count_regressions cpu-rep cpu-rep $repeats)
caught=$(count_regressions cpu-rep cpu-slow $repeats)
figure 'False regression' "$false_alarms"
figure 'Caught, with the times doubled' "$caught"
