#include "backends/cuda/yardsticks.hpp"

#include <string>

#include "kernels/integer_math.hpp"
#include "kernels/launch.cuh"
#include "kernels/packet.cuh"

namespace headroom::cuda {
namespace {

using kernels::Packet;
using kernels::packet_bytes;
using kernels::Reuse;

enum class Traffic { read, write, copy, shrink };

struct Buffers {
  Packet* target;
  const Packet* source;
  std::size_t bytes;
  // For Traffic::shrink.
  std::size_t target_packets = 0;
  unsigned target_packets_per_block = 0;
};

template <Traffic traffic, int depth, Reuse reuse>
__global__ void __maxnreg__(depth <= 2 ? 32 : 64) stream_bytes(Buffers buffers) {
  const std::size_t packets = buffers.bytes / packet_bytes;
  const std::size_t first = std::size_t{blockIdx.x} * depth * blockDim.x + threadIdx.x;
  Packet values[depth];
#pragma unroll
  for (int d = 0; d < depth; ++d) {
    const std::size_t index = first + d * blockDim.x;
    const unsigned noise = static_cast<unsigned>(index) * 0x9e3779b9U;
    values[d] = traffic == Traffic::write
                    ? Packet{noise, ~noise, noise * 3, noise * 5}
                    : kernels::load_packet<reuse>(buffers.source + index, index < packets);
  }
  unsigned folded = 0;
#pragma unroll
  for (int d = 0; d < depth; ++d) {
    const std::size_t index = first + d * blockDim.x;
    folded ^= values[d].x ^ values[d].y ^ values[d].z ^ values[d].w;
    if constexpr (traffic == Traffic::shrink) {
      const unsigned mine = threadIdx.x + d * blockDim.x;
      const std::size_t place = std::size_t{blockIdx.x} * buffers.target_packets_per_block + mine;
      if (mine < buffers.target_packets_per_block && place < buffers.target_packets) {
        kernels::store_packet(buffers.target + place, values[d]);
      }
    } else if (traffic != Traffic::read && index < packets) {
      kernels::store_packet(buffers.target + index, values[d]);
    }
  }

  constexpr bool only_folds = traffic == Traffic::read || traffic == Traffic::shrink;
  if (blockIdx.x == 0 && threadIdx.x < buffers.bytes % packet_bytes) {
    const std::size_t index = packets * packet_bytes + threadIdx.x;
    const auto* source = reinterpret_cast<const unsigned char*>(buffers.source);
    const unsigned char byte = traffic == Traffic::write ? 0 : source[index];
    if (!only_folds) reinterpret_cast<unsigned char*>(buffers.target)[index] = byte;
    folded ^= byte;
  }
  // Almost never true, but the compiler cannot know that, so it has to keep the loads.
  if (only_folds && folded == 0x5eedf00dU && buffers.target_packets > 0) buffers.target->x = folded;
}

template <Traffic traffic, int depth, Reuse reuse>
Variant variant(Buffers buffers, cudaStream_t stream, int threads) {
  const std::size_t blocks =
      kernels::ceil_div(buffers.bytes + 1, std::size_t{packet_bytes} * depth * threads);
  buffers.target_packets_per_block = kernels::ceil_div(buffers.target_packets, blocks);
  const kernels::LaunchConfig config{
      .grid = dim3(blocks), .block = dim3(threads), .stream = stream};
  return {std::to_string(threads) + " threads x " + std::to_string(depth * packet_bytes) + " B" +
              (reuse == Reuse::none ? ", streaming" : "") +
              (traffic == Traffic::shrink ? ", writing the output" : ""),
          [=] { kernels::launch(stream_bytes<traffic, depth, reuse>, config, buffers); }};
}

/// Each is the fastest read or copy at some size on the H100.
template <Traffic traffic>
std::vector<Variant> variants(Buffers buffers, cudaStream_t stream) {
  return {variant<traffic, 1, Reuse::none>(buffers, stream, 256),
          variant<traffic, 2, Reuse::none>(buffers, stream, 128),
          variant<traffic, 2, Reuse::none>(buffers, stream, 512),
          variant<traffic, 8, Reuse::none>(buffers, stream, 256),
          variant<traffic, 1, Reuse::likely>(buffers, stream, 256),
          variant<traffic, 2, Reuse::likely>(buffers, stream, 512),
          variant<traffic, 8, Reuse::likely>(buffers, stream, 128)};
}

// Writes that stay in L2 cost less than reads, so a small output is tried both as written and as
// more to read. One that is too small to count is only read.
constexpr std::size_t small_output_ratio = 8;
constexpr std::size_t negligible_output_ratio = 1000;

bool has_small_output(const Work& work) { return work.written < work.read / small_output_ratio; }

}  // namespace

Race::Candidate yardstick(const Work& work, const Array& source, const Array& target,
                          cudaStream_t stream) {
  const auto* from = source.data<const Packet>();
  auto* to = target.data<Packet>();
  const auto read = static_cast<std::size_t>(work.read.value);
  const auto written = static_cast<std::size_t>(work.written.value);
  std::vector<Variant> all;
  if (read == written) {
    all = variants<Traffic::copy>({to, from, read}, stream);
    // So that the copy is never slower than this.
    all.push_back({"cudaMemcpyAsync", [=] {
                     kernels::check_cuda(
                         cudaMemcpyAsync(to, from, read, cudaMemcpyDeviceToDevice, stream),
                         "copy on the device");
                   }});
    return {impl::copy, work, holding(std::move(all), {source, target})};
  }
  if (read == 0) all = variants<Traffic::write>({to, nullptr, written}, stream);
  if (has_small_output(work))
    all = variants<Traffic::read>({nullptr, from, read + written}, stream);
  if (read > 0 && written > read / negligible_output_ratio) {
    const auto more = variants<Traffic::shrink>({to, from, read, written / packet_bytes}, stream);
    all.insert(all.end(), more.begin(), more.end());
  }
  return {impl::read, {Flops{}, work.bytes()}, holding(std::move(all), {source, target})};
}

Race::Candidate yardstick_with_buffers(Work work, cudaStream_t stream) {
  // No kernel here writes more than it reads but one that only writes, which errs low.
  if (work.written > work.read) work = {Flops{}, Bytes{}, work.bytes()};
  const auto floats = [](Bytes bytes) { return static_cast<std::int64_t>(bytes.value) / 4 + 4; };
  const Array source =
      filled_array(DType::f32, floats(has_small_output(work) ? work.bytes() : work.read),
                   Fill::random, 1, stream);
  return yardstick(work, source, Array(DType::f32, floats(work.written)), stream);
}

}  // namespace headroom::cuda
