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

[[ -n $REPLAY ]] || command -v nvcc >/dev/null || skip 'no nvcc'
cat >chain.cu <<'END'
// headroom: chain<<<4096, 256>>>(float[4096 * 256])
__global__ void chain(float* data) {
  float& x = data[blockIdx.x * blockDim.x + threadIdx.x];
#pragma unroll 100
  for (int step = 0; step < STEPS; ++step) x = fmaf(x, 0.9999f, 1e-4f);
}
END
repeats=6
for ((n = 1; n <= repeats; ++n)); do
  record "short$n" kernel chain.cu -DSTEPS=10000
  record "long$n" kernel chain.cu -DSTEPS=10500
done
false_alarms=$(count_regressions short short $repeats)
caught=$(count_regressions short long $repeats)
figure 'False regression, for a kernel' "$false_alarms"
figure 'Caught, with 5% more steps in it' "$caught"
