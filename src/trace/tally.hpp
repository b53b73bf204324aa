#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "headroom/run.hpp"
#include "trace/messages.hpp"
#include "trace/sweep.hpp"

namespace headroom::trace {

/// Past this many rows on a GPU, a new launch shape shares a row with others of its kernel. Past
/// twice as many, a new kernel shares one with other kernels.
inline constexpr std::size_t most_rows = 10'000;

/// Sums one GPU's work into rows as it comes, from any number of processes.
class Tally {
 public:
  /// `symbol` is a kernel's, and must outlive the tally: equal symbols have one address.
  void add(const Span& span, const std::string* symbol, const std::optional<Gemm>& gemm,
           bool is_first_launch);
  void add_loading(std::uint64_t time);

  /// Adds the rows, the timeline and any notes for the run's last device. Call it once.
  void finish(std::uint64_t began, std::uint64_t ended, Run& run, Trace& trace);

 private:
  struct Key {
    Activity activity = Activity::kernel;
    const std::string* symbol = nullptr;
    std::optional<KernelShape> shape{};
    std::optional<Gemm> gemm{};
    int size_class = 0;
    bool pageable = false;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  struct Sums {
    std::size_t calls = 0;
    std::size_t graph_calls = 0;
    double nanoseconds = 0;
    double bytes = 0;
    std::vector<Seconds> samples{};
    bool is_uniform = true;  ///< Each call is one span of the same work, so samples mean something.
    Span longest{};
    const std::string* longest_symbol = nullptr;
  };

  std::uint32_t row_of(Key key, const std::string* symbol);
  void sample(Sums& sums, Seconds time);
  Result result_of(const Key& key, std::uint32_t row) const;

  std::map<Key, std::uint32_t> rows_;
  std::vector<Sums> sums_;
  Sweep sweep_;
  std::minstd_rand random_;
  bool has_merged_rows_ = false;
};

}  // namespace headroom::trace
