#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "record/import/hints.hpp"
#include "record/import/lines.hpp"

#include "record/import/reading.hpp"

namespace headroom::importing {

inline constexpr std::size_t max_results = 4'000'000;

/// Builds a Run from what a reader finds, and accounts for every row that it cannot use.
class Importer {
 public:
  explicit Importer(const ImportHints& hints) : hints_(hints) {}

  const ImportHints& hints() const { return hints_; }

  /// Throws at once if that would be more than `max_results`.
  void expect_results(std::size_t count);

  /// The device's index in the run. It is added when it is first seen.
  std::size_t device_index(const DeviceRecord& device);
  /// Returns the
  /// index of the first GPU that it describes, or of the one that it mentions, or of an unnamed
  /// one.
  /// Where rows name their own GPUs, those names are not mentions.
  std::size_t read_surroundings(std::string_view text, bool rows_name_gpus = false);
  std::size_t cpu_index();

  /// Completes the row from the hints, works out its work and its time, and keeps it.
  void add(Reading reading);

  /// Runs `read`. An InputError skips the row, with a note; an ImportStopped passes through.
  void attempt(const Line& line, const std::function<void()>& read);
  void attempt(std::string_view name, const std::function<void()>& read);
  void skip(const Line& line, std::string_view reason);

  /// A note is kept once, however often it is made.
  void note(std::string text);

  Run& run() { return run_; }

  /// Throws InputError if no row could be read.
  Run finish() &&;

  /// The op and the type that the text last spoke of, for rows that lack their own.
  Problem mentioned;

 private:
  void attempt(const std::function<std::string()>& place, const std::function<void()>& read);
  void count_skipped(const std::function<std::string()>& describe);
  void apply_hints(Result& row);
  Op infer_op(const Reading& reading);
  void infer_type(Reading& reading);
  void count_tokens(Reading& reading);

  const ImportHints& hints_;
  std::optional<std::size_t> surrounding_gpu_;
  Run run_;
  std::map<std::string, std::size_t> device_indices_;
  std::set<std::string> notes_;
  std::array<std::optional<Op>, 5> op_by_rank_{};
  std::size_t skipped_ = 0;
  std::string first_skipped_;
};

}  // namespace headroom::importing
