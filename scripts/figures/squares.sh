#!/bin/bash
# gpu: square GEMMs to 40960, sustained
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record squares bench gemm --device cuda --suite --set squares
figures '.[0] | races
  | ["squares from 2048^3, sustained", (map(select(.shape[0] >= 2048)) | gemm_line)],
    ["squares, the whole set", mean_and_worst(.of_vendor)],
    (.[] | select(.shape[0] == 1024) | ["1024^3, sustained", "\(.of_vendor | digits(2))x"]),
    ["Largest error, over that of cuBLAS", worst_error]' squares
