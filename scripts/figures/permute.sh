#!/bin/bash
# gpu: the permute suite, and PyTorch on the same problems
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

record permute bench permute --device cuda --suite
figures '.[0] | races | group_by(.set)[] | ["\(.[0].set): of the copy", mean_and_worst(.of_yardstick)]' permute

[[ -z $REPLAY ]] || skip 'PyTorch leaves no runs to replay'
python3 -c 'import torch' 2>/dev/null || skip 'the rest needs PyTorch'
python3 "$ROOT/scripts/figures/permute_rivals.py" "$RESULTS/permute.json"
