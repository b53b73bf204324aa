// Multiply-adds on numbers that are loaded once. Few steps measure the memory, and many the
// arithmetic. 7680 threads leave most of a large GPU idle; 2,162,688 fill an H100 eight times.
//
// headroom: fma_chains<CHAINS, STEPS><<<threads / 256, 256>>>(float[CHAINS * threads], threads)
// headroom: rolled<CHAINS, STEPS><<<threads / 256, 256>>>(float[CHAINS * threads], threads)
// headroom: --set threads=7680,2162688 --set CHAINS=1,3 --set STEPS=4,32,256,833,2500,8000

// A step must wait for the one before it, so only separate chains keep a thread busy. The loop is
// unrolled in full, and the code grows by 16 bytes for each step of each chain, until it is so
// long that the compiler declines.
template <int Chains, int Steps>
__global__ void fma_chains(float* data, int threads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value[Chains];
  for (int chain = 0; chain < Chains; ++chain) value[chain] = data[chain * threads + i];
#pragma unroll
  for (int step = 0; step < Steps; ++step) {
    for (float& v : value) v = fmaf(v, 0.9995f, 0.00025f);
  }
  for (int chain = 0; chain < Chains; ++chain) data[chain * threads + i] = value[chain];
}

// The same steps in a loop whose code stays small.
template <int Chains, int Steps>
__global__ void rolled(float* data, int threads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value[Chains];
  for (int chain = 0; chain < Chains; ++chain) value[chain] = data[chain * threads + i];
#pragma unroll 128
  for (int step = 0; step < Steps; ++step) {
    for (float& v : value) v = fmaf(v, 0.9995f, 0.00025f);
  }
  for (int chain = 0; chain < Chains; ++chain) data[chain * threads + i] = value[chain];
}
