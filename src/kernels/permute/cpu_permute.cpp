#include <hwy/aligned_allocator.h>

#include <new>

#include "headroom/cpu.hpp"
#include "kernels/checks.hpp"
#include "kernels/cpu_threads.hpp"
#include "kernels/permute/cpu_moves.hpp"

namespace headroom {
namespace kernels {
namespace {

void copy_in_tiles(const StridedCopy& copy) {
  const CpuCopyPlan plan = plan_cpu_copy(copy);
  const int threads = threads_for(copy.words() * copy.word_bytes);
  const std::int64_t thread_bytes = 2 * plan.buffer_bytes;
  hwy::AlignedFreeUniquePtr<std::byte[]> buffers;
  if (thread_bytes > 0) {
    buffers = hwy::AllocateAligned<std::byte>(threads * thread_bytes);
    if (!buffers) throw std::bad_alloc();
  }
  parallel_for(threads, threads, [&](std::int64_t thread) {
    move_tiles(plan, plan.tiles * thread / threads, plan.tiles * (thread + 1) / threads,
               buffers.get() + thread * thread_bytes);
  });
}

StridedCopy as_matrix_copy(const UntypedMatrix& input, const UntypedMatrix& output) {
  const int size = input.element_bytes;
  return {static_cast<const std::byte*>(input.data),
          static_cast<std::byte*>(const_cast<void*>(output.data)),
          size,
          2,
          {CopyAxis{input.rows, input.stride * size, size},
           CopyAxis{input.cols, size, output.stride * size}}};
}

void copy_on_cpu(const StridedCopy& copy) {
  if (copy.words() * copy.word_bytes <= most_unplanned_bytes) return move_whole(copy);
  copy_in_tiles(copy);
}

}  // namespace
}  // namespace kernels

void cpu::permute(const UntypedTensor& input, const UntypedTensor& output, const PerAxis& order) {
  kernels::check_permute(input, output, order);
  if (kernels::has_no_elements(input)) return;
  kernels::copy_on_cpu(kernels::as_strided_copy(input, output, order));
}

void cpu::detail::transpose_untyped(const UntypedMatrix& input, const UntypedMatrix& output,
                                    const Batch& batch) {
  kernels::check_transpose(input, output, batch);
  if (input.rows == 0 || input.cols == 0 || batch.count == 0) return;
  // A small matrix is moved in less time than its axes take to sort and merge.
  if (batch.count == 1 && std::min(input.rows, input.cols) > 1 &&
      input.rows * input.cols * input.element_bytes <= kernels::most_unplanned_bytes) {
    return kernels::move_whole(kernels::as_matrix_copy(input, output));
  }
  kernels::copy_on_cpu(kernels::as_strided_copy(input, output, batch));
}

}  // namespace headroom
