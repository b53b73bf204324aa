#!/bin/bash
# gpu: what compare makes of repeats of one benchmark
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

repeats=15
for ((n = 1; n <= repeats; ++n)); do
  record "rep$n" bench gemv --device cuda --shape 5672x10864 --shape 1024x1024
  slow_down "rep$n" "slow$n" 1.05
done
false_alarms=$(count_regressions rep rep $repeats)
caught=$(count_regressions rep slow $repeats)
figure 'False regression' "$false_alarms"
figure 'Caught, with 5% added to the larger row' "$caught"
