#!/bin/bash
# What `headroom kernel` refuses before it compiles anything.
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

echo '// headroom: k<<<n, 1>>>(char[] = file("data")) --set n=4' >k.cu
echo bytes >data

refuses 2 "give a .cu or .ptx file" kernel
refuses 2 "cannot read 'absent.cu'" kernel absent.cu
refuses 2 "did you mean '--launch'" kernel -O3 k.cu --lanch 'k<<<1, 1>>>()'
refuses 2 "--set N: no launch line uses it (did you mean 'n'?)" kernel -I . -DX k.cu --set N=8
cp k.cu k.ptx
refuses 2 "--launch 2: 'm' has no value" kernel k.ptx --launch 'a<<<n, 1>>>()' --launch 'b<<<m, 1>>>()'
refuses 2 "--json would replace the input 'k.cu'" kernel k.cu --json ./k.cu
refuses 2 "--csv would replace the input 'data'" kernel k.cu --csv data
refuses 2 "--static needs a GPU" kernel k.cu --static
refuses 2 "goes with --static" kernel k.cu --gpu A100
# The word arrives whole, and --help is not Headroom's there.
refuses 2 "'[a,b;]' holds ';'" kernel k.cu -- --help '' '[a,b;]'
