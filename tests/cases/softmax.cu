// headroom: softmax<1024><<<rows / 4, 128>>>(float[rows * 1024], float[rows * 1024])
// headroom: --set rows=65536
template <int Width>
__global__ void softmax(const float* __restrict__ in, float* __restrict__ out) {
  constexpr int each = Width / 32;
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * Width + threadIdx.x % 32;
  float v[each];
  float most = -INFINITY;
#pragma unroll
  for (int k = 0; k < each; ++k) most = fmaxf(most, v[k] = in[first + 32 * k]);
  for (int mask = 16; mask > 0; mask /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, mask));
  float sum = 0;
#pragma unroll
  for (int k = 0; k < each; ++k) sum += v[k] = expf(v[k] - most);
  for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(~0u, sum, mask);
  const float scale = 1.0f / sum;
#pragma unroll
  for (int k = 0; k < each; ++k) out[first + 32 * k] = v[k] * scale;
}
