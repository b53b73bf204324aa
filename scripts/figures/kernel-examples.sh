#!/bin/bash
# gpu: the kernels of examples/kernels, for docs/kernel-examples.md
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

examples=$ROOT/examples/kernels
record example-fma kernel "$examples/fma_chains.cu" --set STEPS=4,32,256,833,2000,2500,4000,8000
record example-gemv kernel "$examples/gemv.cu"
record example-transpose kernel "$examples/transpose.cu"
figures '.[].results[] | [ "\(.impl | split("<")[0]) \(.set)",
  "\(.seconds * 1e6 | digits(1)) us, \(.flops / .seconds / 1e12 | digits(1)) TFLOP/s, \(.fraction_of_limit | percent(0)); "
  + (.findings | map(.id + (.max_speedup | if . then " \(digits(2))x" else "" end)) | join(", ")) ]' \
  example-fma example-gemv example-transpose
