#!/bin/bash
# gpu: the transpose suite
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record transpose bench transpose --device cuda --suite
figures '.[0] | races | suite_table("copy"),
  ( map(select(.set == "standard" and .of_vendor))
    | ["standard: best against cuBLAS", (max_by(.of_vendor) | "\(.of_vendor | digits(1))x at \(.name)")],
      ["standard without the 3-wide shapes", (map(select(.shape | min > 3)) | mean_and_worst(.of_vendor))],
      ["standard, aligned squares", (map(select(.shape[0] == .shape[1]) | .of_vendor) | span(2))] )' \
  transpose
