#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/row.hpp"
#include "headroom/trace.hpp"
#include "model/occupancy.hpp"

// The findings about a traced program, each with the time that it could save.
namespace headroom::diagnosis {

/// Anything shorter costs about as much to launch as to run.
inline constexpr Seconds brief_work{10e-6};

struct TracedRow {
  std::size_t index;
  const Traced& traced;
  Row row;
  std::optional<Occupancy> occupancy{};

  const Result& result() const { return row.result; }
  double calls() const { return static_cast<double>(traced.calls); }
  bool crosses_link() const {
    return traced.activity == Activity::upload || traced.activity == Activity::download;
  }
  /// The host takes longer to issue these calls than the GPU to run them, or nearly.
  bool is_brief() const { return result().seconds < brief_work || traced.gaps > traced.total; }

  /// "scale<float>"; "the f16 GEMM 8192x50257x768".
  std::string name() const;
};

/// A finding, still without its rank. Its message is to be followed by the saving.
struct Remedy {
  Finding finding{};
  Seconds saving{};
};

// About one row.
std::optional<Remedy> align_gemm(const TracedRow& gemm);
std::optional<Remedy> add_threads(const TracedRow& kernel);
std::optional<Remedy> fill_last_wave(const TracedRow& kernel);
std::optional<Remedy> raise_occupancy(const TracedRow& kernel);
std::optional<Remedy> avoid_local_memory(const TracedRow& kernel);

/// The GEMM's problem with whole vectors in each row, if it is slow and its rows are not.
std::optional<Problem> aligned_problem(const TracedRow& gemm);

// About all of them.
std::optional<Remedy> batch_launches(std::span<const TracedRow> rows, const Trace& trace);
std::optional<Remedy> keep_gpu_fed(std::span<const TracedRow> rows, const Trace& trace);
std::optional<Remedy> speed_up_transfers(std::span<const TracedRow> rows, Activity direction,
                                         bool pageable);

}  // namespace headroom::diagnosis
