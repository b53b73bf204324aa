#!/bin/bash
# gpu: square GEMMs to 40960, sustained
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record squares bench gemm --device cuda --suite --set squares
figures '.[0] | races
  | ["squares, sustained", gemm_line],
    ["Largest error, over that of cuBLAS", worst_error]' squares
