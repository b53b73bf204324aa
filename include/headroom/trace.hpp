#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "headroom/names.hpp"
#include "headroom/problem.hpp"
#include "headroom/units.hpp"

// What `headroom run` learns about a whole program.
namespace headroom {

/// `upload` is host to device; `copy` stays on one device; `fill` is a memset.
enum class Activity { kernel, upload, download, copy, peer_copy, fill };
constexpr auto spellings(Activity) {
  return std::array{"kernel", "upload", "download", "copy", "peer_copy", "fill"};
}

/// What cuBLAS was asked for.
struct GemmDetail {
  std::optional<DType> input{};  ///< As stored. The row's `dtype` is what the products are made in.
  std::optional<DType> output{};
  std::size_t batch = 1;
  std::size_t stride_alignment = 16;  ///< Bytes, at most 16, that divide every matrix's strides.
  std::size_t address_alignment = 16;
};

/// What ran between two uses of a GEMM's largest matrix, for the median call. A matrix is known by
/// its address, so each layer's weights are followed apart although they share a row.
struct Reuse {
  Bytes between{};  ///< The distinct bytes of other GEMM matrices, and all those of transfers.
  Seconds other_kernels{};  ///< The time of kernels whose bytes are unknown.
};

/// All the launches or transfers that one row of a traced program stands for. The row's own
/// `seconds`, `flops` and `bytes` are means over the calls.
struct Traced {
  Activity activity = Activity::kernel;
  std::size_t calls = 1;
  std::size_t graph_calls = 0;  ///< Those that a CUDA graph made.
  Seconds total{};
  Seconds elapsed{};  ///< `total`, with each moment divided among all that ran in it.
  Seconds alone{};    ///< While nothing else ran on the GPU.
  Seconds gaps{};     ///< The GPU's idle time just before the calls, in stretches under `long_gap`.
  Seconds waits{};    ///< The same, in longer ones.
  bool pageable = false;
  std::optional<Bytes> local_memory{};  ///< For each thread.
  std::optional<GemmDetail> gemm{};
  std::optional<Reuse> reuse{};  ///< Of a GEMM whose matrices have known addresses.

  // Concluded by diagnose().
  std::optional<double> share{};  ///< `elapsed`, over the program's working time.
  std::optional<double> occupancy{};
  std::optional<double> waves{};
};

/// A host that does nothing but launch leaves shorter gaps than this, even from Python.
inline constexpr Seconds long_gap{50e-6};

/// The program's wall time, as one GPU spent it. The five parts add up to the whole.
struct Timeline {
  Seconds startup{};  ///< Idle before the main kernels began.
  Seconds loading{};  ///< Idle while code was loaded, or before a kernel's first launch.
  Seconds busy{};
  Seconds idle{};
  Seconds exit{};  ///< Idle after the main kernels ended.
  Seconds longest_wait{};
  std::size_t streams = 0;

  constexpr Seconds working() const { return busy + idle; }
};

struct Trace {
  std::vector<std::string> command{};
  Seconds wall{};
  std::optional<int> exit_status{};
  std::optional<int> signal{};        ///< That ended the program, which then has no exit status.
  std::size_t processes = 0;          ///< That used CUDA.
  std::size_t dropped = 0;            ///< Records that were lost, and that no row counts.
  std::vector<Timeline> timelines{};  ///< One for each of the run's devices.
  bool has_full_command = false;      ///< The user asked to keep the arguments, secrets and all.

  /// Summed over the GPUs. Shares and findings are measured against it.
  Seconds working() const {
    Seconds sum{};
    for (const Timeline& timeline : timelines) sum += timeline.working();
    return sum;
  }
};

}  // namespace headroom
