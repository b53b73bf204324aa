#!/bin/bash
samples=$(realpath "$(dirname "$0")/../samples")
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

# usage: concludes FINDING ARGUMENT...     The figure's first finding. Its report stays in out.
concludes() {
  exits 0 explain "${@:2}" --json run.json
  satisfies run.json ".results[0].findings[0].id == \"$1\""
}

concludes below-limit --gpu "GTX 480" --flops 3.84e7 --bytes 92,160 --time 36.6us
holds out "78.0%, compute-bound"

concludes below-limit --cc 2.0 --sms 15 --clock-mhz 1401 --flops 3.84e7 --bytes 92160 --time 36.6us

gemv=(--op gemv --shape 5672x10864 --dtype f32)
concludes below-limit "${gemv[@]}" --bandwidth 60GB/s --time 7851us
holds out "4 x (5672 x 10864 + 5672 + 10864) = 246,548,576"
holds out "31.4 GB/s"
holds out "52.3%, memory-bound"
exits 0 explain "${gemv[@]}" --bandwidth 144GB/s --time 2354.08us --rate 97.54GB/s
holds out "104.73 GB/s, which is 97.54 GiB/s"
holds out unit-mismatch

gemm=(--op gemm --shape 4096x4096x4096)
concludes above-limit "${gemm[@]}" --gpu 4090 --dtype f32 --time 23.1us
concludes clock-drop "${gemm[@]}" --gpu T4 --dtype f16 --time 5.7ms
concludes cache-resident --gpu 5090 --bytes 16MiB --time 8.182us
concludes launch-bound --gpu 5090 --bytes 4KiB --time 3us
concludes below-limit --gpu "H100 SXM" --dtype bf16 --rate 480TFLOPS --claimed 1979TFLOPS
holds out "480.0 TFLOP/s / 989.4 TFLOP/s = 48.5%"
lacks out "1.00 s"
holds out "sparsity"

fp8=(--op gemm --shape 4096 --batch 3 --dtype torch.float8_e4m3fn --time 400us)
exits 0 explain --gpu "H100 SXM" "${fp8[@]}" --output-dtype bf16 --json fp8.json
holds out "gemm e4m3 to bf16 4096x4096x4096, batch 3"
satisfies fp8.json '.results[0] | .batch == 3 and .flops == 6 * pow(4096; 3) and
  .bytes == 12 * 4096 * 4096 and (.fraction_of_limit * 100 | round) == 52'
refuses 2 "no known peak for this type" explain --gpu A100-SXM4-80GB "${fp8[@]}"
refuses 2 "add --dtype" explain --gpu "H100 SXM" --rate 480TFLOPS

permute=(--gpu T4 --op permute --shape 8x1024x12x64 --dtype f16 --time 200us)
exits 0 explain "${permute[@]}" --order 0,2,1,3 --json permute.json --csv permute.csv
exits 0 explain permute.csv --json again.json
for file in permute.json again.json; do
  satisfies "$file" '.results[0] | .order == [0, 2, 1, 3] and .bytes == 25165824 and (has("batch") | not)'
done
refuses 2 "must name each axis" explain "${permute[@]}" --order 0,2,2,3

exits 0 explain --gpu T4 --rate 200GB/s --json rate.json --csv rate.csv
exits 0 explain rate.csv --json rate_again.json
for file in rate.json rate_again.json; do
  satisfies "$file" '.results[0] | .bandwidth == 2e11 and .seconds == null and .bytes == null and .fraction_of_limit == 0.625'
done

exits 0 explain --csv - <"$samples/forum_post.md"
holds err "counts as failed"
[[ $(wc -l <out) == 4 ]] || fail "the CSV does not have a header and three rows"

{
  echo "m,n,k,TFLOPS"
  for ((n = 1024; n < 1024 + 8 * 300; n += 8)); do echo "$n,$n,$n,50"; done
} >long.csv
exits 0 explain long.csv --gpu 3090 --dtype f16
holds out "first 200 of 300 rows"

# The usual tiles would fill half of this GPU, so they cannot be why a faster run is slow.
small=(--gpu "RTX 4090" --op gemm --shape 1024 --dtype f16)
exits 0 explain "${small[@]}" --time 28us
holds out "Find the kernel's tile"
exits 0 explain "${small[@]}" --time 21us
lacks out "Find the kernel's tile"

refuses 2 "--gpu" explain "${gemm[@]}" --dtype f16 --time 1ms
refuses 2 "--dtype" explain "${gemm[@]}" --gpu T4 --time 1ms
refuses 2 "--time" explain "${gemm[@]}" --gpu T4 --dtype f16
refuses 2 "--time: '5.7' has no unit" explain "${gemm[@]}" --gpu T4 --dtype f16 --time 5.7
refuses 2 "arithmetic peak is unknown" explain "${gemm[@]}" --dtype f16 --bandwidth 1TB/s --time 1ms
refuses 2 "--flops and --bytes" explain --gpu T4 --time 1ms
refuses 2 "add --bytes" explain --gpu T4 --flops 1e9 --rate 60GB/s
refuses 2 "has 3 sizes, not 2" explain --gpu T4 --op gemm --shape 8x8 --dtype f16 --time 1ms
refuses 2 "not both" explain long.csv --time 1ms
refuses 2 "long.csv" explain long.csv --gpu T4 --dtype f16 --csv ./long.csv
holds long.csv "m,n,k,TFLOPS"

# grep --color leaves its codes between the two characters of a Windows line end.
printf '%s\r\033[0m\n' m,n,k,ms 1024,1024,1024,1 2048,2048,2048,oops >coloured.csv
exits 0 explain coloured.csv --gpu 3090 --dtype f16
holds out 'Skipped line 3'
