#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/rule.hpp"

// A traced program, whose findings are about the whole of it and ranked by what they could save.
namespace headroom::diagnosis {

struct Program {
  std::vector<const Evidence*> rows{};  ///< Each has `traced()`, and a call.
  const Trace& trace;
};

/// A finding, still without its rank.
struct Remedy {
  Finding finding{};
  /// What a cure could save. If `is_ranked` is false, that is unknown, and this is the time of the
  /// rows that it is about.
  Seconds stake{};
  bool is_ranked = true;
};

/// Adds the run's findings, and what its rows' `traced` leaves to be concluded.
void conclude_program(std::span<const Evidence> rows, Run& run);

/// So much time, of this program's, is worth a change.
bool is_worth_saving(Seconds time, const Trace& trace);

inline double calls_of(const Evidence& row) { return static_cast<double>(row.traced()->calls); }

/// "scale<float>"; "the f16 GEMM 8192x50257x768".
std::string traced_name(const Evidence& row);

/// Whether the gaps before the row's calls are the price of their number: the host takes longer to
/// issue them than the GPU to run them, or nearly. Each idle moment belongs to one finding.
bool is_called_too_often(const Evidence& row);

/// The rows that the GPU waited for, and their sums.
struct Waits {
  std::vector<std::size_t> rows{};
  double calls = 0;
  double graph_calls = 0;
  Seconds total{};  ///< Of the calls themselves.
  Seconds lost{};
  Seconds by_tracing{};  ///< The most of `lost` that tracing itself may have caused.
  const Evidence* largest = nullptr;
  Seconds largest_lost{};

  void add(const Evidence& row, Seconds row_lost);

  /// Gives the finding its basis, and says why the program may lack these waits when untraced.
  Remedy remedy(Finding finding, const Program& program) const;
};

}  // namespace headroom::diagnosis
