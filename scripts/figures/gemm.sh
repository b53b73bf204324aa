#!/bin/bash
# gpu: the GEMM suite but for its squares, and the sweep in examples/
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record gemm bench gemm --device cuda --suite \
  --set unaligned,waves,nt,layouts,mma-sync,random,weights,odd-batches,batches \
  --set f32-squares,f32-models,f32-random,f32-wide
figures '.[0] | races | (group_by(.set)[] | [.[0].set, gemm_line]),
  (.[] | select(.set == "mma-sync") | ["mma-sync: clock", "\(.clock / 1e6 | round) MHz"]),
  (group_by(.dtype)[] | ["Largest \(.[0].dtype) error, over that of cuBLAS", worst_error])' gemm

record near bench gemm --device cuda --size 4088:4104:1
figures '.[0] | races | map(.vendor) | group_by(.shape[0] % 8 == 0)[]
  | [ "cuBLAS from 4088 to 4104, \(if .[0].shape[0] % 8 == 0 then "aligned" else "unaligned" end)",
      "\(map(.flops / .seconds / 1e12) | span(1)) TFLOP/s" ]' near
