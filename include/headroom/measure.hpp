#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "headroom/error.hpp"
#include "headroom/run.hpp"

struct CUstream_st;  // cudaStream_t points to one. Naming it here spares CPU code CUDA's headers.

// Times the caller's own code as `headroom bench` times Headroom's. docs/measure.md has the rules.
namespace headroom {

/// Queues the work once, on this stream of the current GPU, and does not wait for it.
using GpuCallable = std::function<void(CUstream_st* stream)>;
/// Does the work once on the CPU, and returns when it is done.
using CpuCallable = std::function<void()>;
using Callable = std::variant<GpuCallable, CpuCallable>;

/// What one call must do at the least: an op with its shape, or else counts of operations and
/// bytes. A count that is given beside an op replaces the op's own.
struct Workload {
  Op op = Op::custom;  ///< `gemv`, `transpose`, `gemm`, `copy` or `custom`.
  DType dtype = DType::f32;
  std::optional<DType> accumulate{};
  std::optional<Layout> layout{};
  Shape shape{};
  std::optional<Flops> flops{};  ///< An FMA is two.
  std::optional<Bytes> read{};   ///< Each input counts once.
  std::optional<Bytes> written{};
};

/// One of several ways to do the same work.
struct Candidate {
  std::string name{};
  Callable callable{};
  /// Optional, and called once before the timing: sets up the data, calls `run_once`, which returns
  /// when the work is done, and says whether the output is right.
  std::function<bool(const std::function<void()>& run_once)> check{};
};

struct MeasureOptions {
  Timing timing = Timing::cold;
  /// Samples each candidate for this long, and not just until its median is steady.
  std::optional<Seconds> budget{};
  /// Races Headroom's kernel and cuBLAS or OpenBLAS too, on random data of their own.
  bool rivals = false;
  /// For work in place whose speed depends on its input, such as a sort: puts the input back before
  /// each cold sample, and is not timed.
  std::function<void()> restore{};
};

/// Races the candidates, all on the current GPU or all on the CPU, and diagnoses them. The first
/// rows of the run are theirs, in order. The first call on a machine also measures its ceilings.
///
/// Throws InputError for a workload or a callable that cannot be timed, and UnavailableError if
/// there is no GPU or it fails. What a callable throws passes through.
Run measure(const std::vector<Candidate>& candidates, const Workload& workload,
            const MeasureOptions& options = {});

/// The same for a lone callable, whose row is named "kernel".
Run measure(Callable callable, const Workload& workload, const MeasureOptions& options = {});

enum class CeilingsFrom { cache, new_probes };

/// The peaks and ceilings of the current GPU, or of the CPU, in the run's one device.
Run measure_ceilings(DeviceKind kind, CeilingsFrom from = CeilingsFrom::cache);

}  // namespace headroom
