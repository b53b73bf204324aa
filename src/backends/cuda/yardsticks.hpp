#pragma once

#include <cuda_runtime_api.h>

#include "backends/cuda/array.hpp"
#include "measure/device.hpp"

// Plain kernels that move as many bytes as a piece of work, each in the several forms that are
// fastest at some size. They are both the DRAM probes and what a kernel's bytes are judged against.
namespace headroom::cuda {

/// On the arrays of the kernel itself, so that it needs no memory of its own. The target holds the
/// bytes written, which are no more than those read. The source holds those read, and those written
/// too unless they are as many.
Race::Candidate yardstick(const Work& work, const Array& source, const Array& target,
                          cudaStream_t stream);

/// For any mix of reads and writes.
Race::Candidate yardstick_with_buffers(Work work, cudaStream_t stream);

}  // namespace headroom::cuda
