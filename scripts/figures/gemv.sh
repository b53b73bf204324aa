#!/bin/bash
# gpu: the GEMV suite
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record gemv bench gemv --device cuda --suite
# shellcheck disable=SC2016
figures '.[0] | races | suite_table("read"),
  ( map(select(.set == "small")) | length as $all | map(select(.of_vendor < 1))
    | [ "small: cuBLAS wins",
        "\(length) of \($all), by \(map(.seconds - .vendor.seconds) + [0] | max * 1e6 | digits(2)) us at most" ] )' gemv
