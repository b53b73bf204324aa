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
#include "trace/reuse.hpp"
#include "trace/sweep_line.hpp"

namespace headroom::trace {

/// Past this many rows on a GPU, a new launch shape shares a row with others of its kernel. Past
/// twice as many, a new kernel shares one with other kernels.
inline constexpr std::size_t most_rows = 10'000;

/// What a kernel's span does not say.
struct KernelFacts {
  std::size_t process = 0;
  const std::string* symbol = nullptr;  ///< It outlives the tally. Equal symbols have one address.
  std::optional<Gemm> gemm{};
  bool is_first_launch = false;
};

/// Sums one GPU's work into rows as it comes, from any number of processes.
class Tally {
 public:
  void add(const Span& span, const KernelFacts& kernel);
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

  struct Call {
    Seconds time{};
    std::optional<Reuse> reuse{};
  };

  struct Sums {
    std::size_t calls = 0;
    std::size_t graph_calls = 0;
    double nanoseconds = 0;
    double bytes = 0;
    std::vector<Call> samples{};
    bool is_uniform = true;  ///< Each call is one span of the same work, so samples mean something.
    Span longest{};
    const std::string* longest_symbol = nullptr;
  };

  std::uint32_t row_of(Key key, const std::string* symbol);
  void follow_data(const Span& span, const KernelFacts& kernel);
  void sample(Sums& sums, Seconds time, const KernelFacts& kernel);
  Result result_of(const Key& key, std::uint32_t row) const;

  std::map<Key, std::uint32_t> rows_;
  std::vector<Sums> sums_;
  SweepLine sweep_;
  ReuseTracker reuse_;
  std::minstd_rand random_;
  bool has_merged_rows_ = false;
};

}  // namespace headroom::trace
