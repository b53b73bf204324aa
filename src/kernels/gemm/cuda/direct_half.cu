// 16-bit products that read A and B where they lie, whatever their alignment. For a product that is
// bound by memory, an aligned copy would take longer than the product itself.
#include <algorithm>
#include <type_traits>

#include "kernels/gemm/cuda/epilogue.cuh"
#include "kernels/gemm/cuda/mma_ptx.cuh"
#include "kernels/gemm/cuda/stages.hpp"
#include "kernels/gemm/schedule.hpp"

namespace headroom::kernels {
namespace {

struct DirectArguments {
  GemmCall call;
  Schedule schedule;
  bool a_is_aligned;
  bool b_is_aligned;
  bool c_is_whole_vectors;
  float4* splits;  ///< Null without split-k.
};

__device__ std::uint32_t pair_of(std::uint16_t low, std::uint16_t high) {
  return __byte_perm(low, high, 0x5410);
}

/// A 16 x 16 piece as mma takes it, from `pair(v, k)`: the lane's two elements along k in the
/// quarter that starts at vector `v` and at `k`.
template <bool is_a, class Pair>
__device__ uint4 piece_of(Pair pair) {
  return {pair(0, 0), is_a ? pair(8, 0) : pair(0, 8), is_a ? pair(0, 8) : pair(8, 0), pair(8, 8)};
}

/// Steps of `size` vectors of A or B in shared memory. Each stored row is copied in aligned
/// packets, from the boundary before its start, so it keeps its skew there and takes one more
/// packet. Rows that are eight apart have the same skew.
template <int size, int threads, bool k_major>
class Panel {
  static constexpr int rows = k_major ? size : line_elements;
  static constexpr int cols = k_major ? line_elements : size;
  static constexpr int across = cols / vector_elements;
  static constexpr int rows_apart = threads / across;
  static constexpr int pitch = (across + 1) * packet_bytes;
  static_assert(rows_apart % 8 == 0 && rows <= threads);

 public:
  __device__ Panel(const GemmInput& input, bool is_aligned, int member, int first, int k)
      : corner_(input.at<std::uint16_t>(member, k_major ? first : k, k_major ? k : first)),
        stride_(input.stride),
        rows_left_(static_cast<int>(input.rows) - (k_major ? first : k)),
        cols_left_(static_cast<int>(input.cols) - (k_major ? k : first)),
        is_aligned_(is_aligned) {}

  /// Starts to copy the next step. What lies past the edges becomes zero.
  __device__ void copy(ptx::SharedAddress stage) {
    const auto copy_down = [&](int row, int packet, int count) {
      const int col = packet * vector_elements - skew(row);
      const int bytes = std::clamp(cols_left_ - col, 0, +vector_elements) * gemm_element_bytes;
      const std::uint16_t* source = corner_ + row * stride_ + col;
      const ptx::SharedAddress target = stage + row * pitch + packet * packet_bytes;
#pragma unroll
      for (int i = 0; i < count * rows_apart; i += rows_apart, source += rows_apart * stride_) {
        ptx::copy_async<16>(target + i * pitch, source, i < rows_left_ - row ? bytes : 0);
      }
    };
    const int thread = static_cast<int>(threadIdx.x);
    copy_down(thread / across, thread % across, rows / rows_apart);
    if (!is_aligned_ && thread < rows) copy_down(thread, across, 1);
    corner_ += k_major ? line_elements : line_elements * stride_;
    (k_major ? cols_left_ : rows_left_) -= line_elements;
  }

  /// `count` pieces, from vector `first` on, at `k`.
  template <bool is_a, int count>
  __device__ void load(uint4 (&pieces)[count], ptx::SharedAddress stage, int first, int k) const {
    const auto place = [](int vector, int depth) {
      return (k_major ? vector : depth) * pitch + (k_major ? depth : vector) * gemm_element_bytes;
    };
    stage += place(first, k);
    if (is_aligned_) {
      const auto [row, packet] = place_in_piece<k_major, is_a>();
#pragma unroll
      for (int i = 0; i < count; ++i) {
        pieces[i] = ptx::load_matrices<!k_major>(stage + row * pitch + packet * packet_bytes +
                                                 place(16 * i, 0));
      }
      return;
    }
    const auto mine = [&](int which) {
      const int vector = ptx::lane() / 4;
      const int depth = ptx::lane() % 4 * 2 + which;
      return stage + place(vector, depth) + skew(k_major ? vector : depth) * gemm_element_bytes;
    };
#pragma unroll
    for (int i = 0; i < count; ++i) {
      pieces[i] = piece_of<is_a>([&](int vector, int depth) {
        return pair_of(ptx::load_shared<std::uint16_t>(mine(0) + place(16 * i + vector, depth)),
                       ptx::load_shared<std::uint16_t>(mine(1) + place(16 * i + vector, depth)));
      });
    }
  }

 private:
  __device__ int skew(int row) const {
    return (first_skew_ + row * static_cast<int>(stride_ % vector_elements)) % vector_elements;
  }

  const std::uint16_t* corner_;
  std::int64_t stride_;
  int rows_left_;
  int cols_left_;
  bool is_aligned_;
  unsigned first_skew_ = skew_of(corner_);
};

constexpr int direct_cols = 64;
constexpr int warp_rows = 32;

constexpr int panel_bytes(int size) { return size * (line_bytes + packet_bytes); }
constexpr int stage_bytes(int rows) { return panel_bytes(rows) + panel_bytes(direct_cols); }

/// Two stages, and several blocks to an SM, keep enough bytes in flight.
template <int rows, class Variant>
__device__ void multiply(Sums<direct_cols> (&sums)[2], const DirectArguments& args,
                         const Segment& segment, ptx::SharedAddress base, int warp) {
  const int k = segment.first_step * line_elements;
  Panel<rows, rows, Variant::a_k_major> a(args.call.a, args.a_is_aligned, segment.member,
                                          segment.row * rows, k);
  Panel<direct_cols, rows, Variant::b_k_major> b(args.call.b, args.b_is_aligned, segment.member,
                                                 segment.col * direct_cols, k);
  const auto stage = [&](int step) { return base + (step & 1) * stage_bytes(rows); };
  const bool is_inside = segment.row * rows + warp * warp_rows < args.call.c.rows;
  const bool bf16 = args.call.a.type == GemmType::bf16;
  int k_left = static_cast<int>(args.call.a.depth()) - k;
#pragma unroll 1
  for (int step = -1; step < segment.steps; ++step) {
    if (step + 1 < segment.steps) {
      a.copy(stage(step + 1));
      b.copy(stage(step + 1) + panel_bytes(rows));
    }
    ptx::commit_copies();
    if (step < 0) continue;
    ptx::wait_for_copies<1>();
    __syncthreads();
#pragma unroll 1
    for (int slice = 0; is_inside && slice < min(k_left, +line_elements); slice += 16) {
      uint4 left[2];
      uint4 right[4];
      a.template load<true>(left, stage(step), warp * warp_rows, slice);
      b.template load<false>(right, stage(step) + panel_bytes(rows), 0, slice);
      const auto add = [&]<class Types>(Types) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          ptx::mma_piece<Types::type>(&sums[i / 4][i % 4 * 8], left[i / 4], right[i % 4]);
        }
      };
      with_variant(add, bf16, true, true);
    }
    k_left -= line_elements;
    __syncthreads();
  }
}

/// A warp for each 32 rows, so a thread for each row.
template <int rows>
__global__ void __launch_bounds__(rows, 512 / rows)
    gemm_direct_half(const __grid_constant__ DirectArguments args) {
  if constexpr (has_mma) {
    const ptx::SharedAddress base = ptx::shared_address(shared_array<Packet>());
    const Segment segment = args.schedule.at_unit(static_cast<int>(blockIdx.x));
    const int warp = ptx::warp();
    Sums<direct_cols> sums[2] = {};
    let_next_kernel_start();
    wait_for_earlier_kernels();
    with_variant<false>(
        [&]<class Variant>(Variant) { multiply<rows, Variant>(sums, args, segment, base, warp); },
        args.call.a.k_major, args.call.b.k_major);
    finish_strips<direct_cols>(sums, args.call, segment, segment.row * rows + warp * warp_rows,
                               segment.col * direct_cols, args.splits,
                               base + warp * fragment_rows * line_bytes, args.c_is_whole_vectors);
  }
}

/// A 16 x 16 piece straight from global memory, whose corner is at vector `first` and at `k`.
template <bool is_a>
__device__ uint4 fetch_piece(const GemmInput& input, int member, int first, int k) {
  first += ptx::lane() / 4;
  k += ptx::lane() % 4 * 2;
  const std::int64_t vector_step = input.k_major ? input.stride : 1;
  const std::int64_t k_step = input.k_major ? 1 : input.stride;
  const auto* mine = input.at<std::uint16_t>(member, 0, first * vector_step + k * k_step);
  const int vectors_left = static_cast<int>(input.vectors()) - first;
  const int k_left = static_cast<int>(input.depth()) - k;
  const auto element = [&](int vector, int depth) {
    return vector < vectors_left && depth < k_left ? mine[vector * vector_step + depth * k_step]
                                                   : std::uint16_t{0};
  };
  return piece_of<is_a>([&](int vector, int depth) {
    return pair_of(element(vector, depth), element(vector, depth + 1));
  });
}

constexpr int tiny_warps = 4;

/// For tiny products: each warp has a tile of its own, and needs no shared memory.
__global__ void __launch_bounds__(32 * tiny_warps, 8)
    gemm_direct_tiny(const __grid_constant__ DirectArguments args) {
  if constexpr (has_mma) {
    const GemmCall& call = args.call;
    const int unit = static_cast<int>(blockIdx.x) * tiny_warps + ptx::warp();
    const Segment segment = args.schedule.at_unit(unit);
    const int row = 16 * segment.row;
    const int col = 16 * segment.col;
    let_next_kernel_start();
    wait_for_earlier_kernels();
    if (unit >= args.schedule.end_unit) return;
    Sums<16> sums = {};
#pragma unroll 1
    for (int step = segment.first_step; step < segment.first_step + segment.steps; ++step) {
      const uint4 a = fetch_piece<true>(call.a, segment.member, row, 16 * step);
      const uint4 b = fetch_piece<false>(call.b, segment.member, col, 16 * step);
      with_variant([&]<class Types>(Types) { ptx::mma_piece<Types::type>(sums, a, b); },
                   call.a.type == GemmType::bf16, true, true);
    }
    if (args.splits != nullptr) {
      return save_sums<16>(sums,
                           split_fragments(args.splits, segment, call.c, call.batch, row, col));
    }
    with_output_bits(call.c, [&]<class Bits>(Bits) {
      write_from_registers<16, Bits>(sums, call.c, segment.member, row, col);
    });
  }
}

}  // namespace

void launch_direct_half(const GemmCall& call, const GemmShape& shape, const GemmPlan& plan,
                        const Scratch& scratch, cudaStream_t stream) {
  LaunchConfig config{.grid = dim3(ceil_div(plan.blocks, tiny_warps)),
                      .block = 32 * tiny_warps,
                      .stream = stream,
                      .starts_early = true};
  auto kernel = gemm_direct_tiny;
  if (plan.tile_cols == direct_cols) {
    kernel = plan.tile_rows == 128 ? gemm_direct_half<128> : gemm_direct_half<64>;
    config.grid = plan.blocks;
    config.block = plan.tile_rows;
    config.shared_bytes = (shape.k > line_elements ? 2 : 1) * stage_bytes(plan.tile_rows);
  }
  require_mma(kernel);
  launch(kernel, config,
         {call, schedules_of(shape, plan).front(), shape.a.is_aligned(), shape.b.is_aligned(),
          shape.c_is_whole_vectors,
          plan.k_splits > 1 ? static_cast<float4*>(scratch.partial_sums) : nullptr});
}

}  // namespace headroom::kernels
