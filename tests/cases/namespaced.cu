// headroom: ops::detail::clamp<T, 8><<<n / (8 * 256), 256>>>(T[n], T[n], 50)
// headroom: --set T=int,double --set n=64M
namespace ops::detail {

template <class T, int PerThread>
__global__ void clamp(const T* __restrict__ in, T* __restrict__ out, T most) {
  const int first = blockIdx.x * blockDim.x * PerThread + threadIdx.x;
  T values[PerThread];
#pragma unroll
  for (int k = 0; k < PerThread; ++k) values[k] = in[first + k * blockDim.x];
#pragma unroll
  for (int k = 0; k < PerThread; ++k) out[first + k * blockDim.x] = min(values[k], most);
}

}  // namespace ops::detail
