#!/bin/bash
# gpu: the gains in docs/findings.md that no kernel of tests/cases shows
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record overhang bench gemm --impl cublas --shape 16384x264x8192 --shape 16384x256x8192
# shellcheck disable=SC2016
figures '.[0].results | map(.flops / .seconds) as $rates
  | ["The rate of 256 columns, over that of 264", "\($rates[1] / $rates[0] | digits(2))x"]' overhang

[[ -z $REPLAY ]] || skip 'the rest leaves no runs to replay'
command -v nvcc >/dev/null || skip 'no nvcc'
nvcc -std=c++20 -arch=native "$ROOT/tests/programs/cures.cu" -o cures
./cures | while IFS=$'\t' read -r label value; do figure "$label" "$value"; done
