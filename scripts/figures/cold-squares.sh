#!/bin/bash
# gpu: the same squares, cold
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record sweep bench gemm --device cuda --size 1024:40960:1024
figures '.[0] | races
  | ["squares from 2048^3, cold", (map(select(.shape[0] >= 2048)) | gemm_line)],
    (.[] | select(.shape[0] == 1024) | ["1024^3, cold", "\(.of_vendor | digits(2))x"])' sweep
