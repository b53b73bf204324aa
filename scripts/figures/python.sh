#!/bin/bash
# gpu: the Python package, against PyTorch, Triton's do_bench and CUPTI
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

[[ -z $REPLAY ]] || skip 'it leaves no runs to replay'
python3 -c 'import headroom_gpu, torch, triton' 2>/dev/null || skip 'it needs the wheel and PyTorch'
python3 "$ROOT/scripts/figures/python_package.py"
