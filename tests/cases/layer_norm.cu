// headroom: layer_norm<<<rows, 256>>>(float[rows * 1024], float[1024], float[rows * 1024])
// headroom: --set rows=65536
__device__ float block_sum(float value, float* of_warps) {
  for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(~0u, value, mask);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  float sum = 0;
  for (int warp = 0; warp < 8; ++warp) sum += of_warps[warp];
  return sum;
}

__global__ void layer_norm(const float* in, const float* gain, float* out) {
  __shared__ float sums[8], squares[8];
  const int i = blockIdx.x * 256 + threadIdx.x;
  float4 v = reinterpret_cast<const float4*>(in)[i];
  const float4 g = reinterpret_cast<const float4*>(gain)[threadIdx.x];
  const float mean = block_sum(v.x + v.y + v.z + v.w, sums) / 1024;
  v = {v.x - mean, v.y - mean, v.z - mean, v.w - mean};
  const float variance = block_sum(v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w, squares) / 1024;
  const float s = rsqrtf(variance + 1e-5f);
  reinterpret_cast<float4*>(out)[i] = {v.x * s * g.x, v.y * s * g.y, v.z * s * g.z, v.w * s * g.w};
}
