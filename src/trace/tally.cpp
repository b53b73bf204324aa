#include "trace/tally.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "model/format.hpp"
#include "model/kernel_names.hpp"
#include "trace/gemm_row.hpp"

namespace headroom::trace {
namespace {

constexpr std::size_t most_samples = 32;

Seconds from_nanoseconds(double count) { return Seconds{count * 1e-9}; }

/// Transfers within a factor of 16 in size share a row.
int size_class_of(std::uint64_t bytes) { return (static_cast<int>(std::bit_width(bytes)) + 3) / 4; }

/// A copy on the GPU both reads and writes its memory.
int passes_of(Activity transfer) { return transfer == Activity::copy ? 2 : 1; }

bool has_known_matrices(const KernelFacts& kernel) {
  return kernel.gemm && std::ranges::count(kernel.gemm->matrices, 0U, &MatrixBytes::address) == 0;
}

/// The lower one, since a first call has no earlier use and is given all that ran before it.
Reuse median_of(std::vector<Reuse> calls) {
  const auto middle = calls.begin() + (std::ssize(calls) - 1) / 2;
  std::ranges::nth_element(calls, middle, {}, &Reuse::between);
  const Bytes between = middle->between;
  std::ranges::nth_element(calls, middle, {}, &Reuse::other_kernels);
  return {between, middle->other_kernels};
}

LaunchShape launch_of(const KernelShape& shape) {
  const auto sizes = [](const std::array<std::int32_t, 3>& given) {
    return std::array<std::int64_t, 3>{std::max(given[0], 1), std::max(given[1], 1),
                                       std::max(given[2], 1)};
  };
  return {.grid = sizes(shape.grid),
          .block = sizes(shape.block),
          .registers = static_cast<int>(shape.registers),
          .shared_memory = Bytes{static_cast<double>(shape.shared_bytes)}};
}

std::string transfer_name(Activity activity, bool pageable) {
  if (activity == Activity::fill) return "memset";
  if (activity == Activity::copy) return "copy on the GPU";
  if (activity == Activity::peer_copy) return "copy between GPUs";
  return fmt::format("{} {}", pageable ? "pageable" : "pinned", name_of(activity));
}

}  // namespace

std::uint32_t Tally::row_of(Key key, const std::string* symbol) {
  if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  if (rows_.size() >= most_rows && key.activity == Activity::kernel) {
    has_merged_rows_ = true;
    key = {.symbol = symbol};
    if (rows_.size() >= 2 * most_rows && !rows_.contains(key)) key.symbol = nullptr;
  }
  const auto [row, is_new] = rows_.emplace(key, static_cast<std::uint32_t>(sums_.size()));
  if (is_new) sums_.emplace_back();
  return row->second;
}

void Tally::follow_data(const Span& span, const KernelFacts& kernel) {
  if (span.activity != Activity::kernel) {
    reuse_.add_transfer(Bytes{static_cast<double>(span.bytes)} * passes_of(span.activity));
  } else if (!has_known_matrices(kernel)) {
    reuse_.add_other_kernel(from_nanoseconds(static_cast<double>(span.end - span.start)));
  } else if (!span.continues_call) {
    reuse_.add_gemm(kernel.process, kernel.gemm->matrices);
  }
}

// Reservoir sampling: each call is as likely to be kept as any other.
void Tally::sample(Sums& sums, Seconds time, const KernelFacts& kernel) {
  const bool has_room = sums.samples.size() < most_samples;
  const std::size_t place = has_room ? sums.samples.size() : random_() % sums.calls;
  if (place >= most_samples) return;
  Call& call = has_room ? sums.samples.emplace_back() : sums.samples[place];
  call = {time};
  if (has_known_matrices(kernel))
    call.reuse = reuse_.since_last_use(kernel.process, kernel.gemm->matrices);
}

void Tally::add(const Span& span, const KernelFacts& kernel) {
  const std::string* const symbol = kernel.symbol;
  Key key{.activity = span.activity, .gemm = kernel.gemm};
  if (span.activity != Activity::kernel) {
    key.size_class = size_class_of(span.bytes);
    key.pageable = span.pageable;
  } else if (key.gemm) {
    key.gemm->matrices = {};
  } else {
    key.symbol = symbol;
    key.shape = span.shape;
  }
  const std::uint32_t row = row_of(key, symbol);

  Sums& sums = sums_[row];
  const std::uint64_t length = std::max<std::uint64_t>(span.end - span.start, 1);
  const bool is_first = sums.nanoseconds == 0;
  sums.nanoseconds += static_cast<double>(length);
  sums.bytes += static_cast<double>(span.bytes);
  sums.is_uniform &= !span.continues_call && (is_first || span.bytes == sums.longest.bytes);
  if (is_first || length > sums.longest.end - sums.longest.start) {
    sums.longest = span;
    sums.longest_symbol = symbol;
  }
  if (!span.continues_call) {
    ++sums.calls;
    sums.graph_calls += span.in_graph ? 1 : 0;
    sample(sums, from_nanoseconds(static_cast<double>(length)), kernel);
  }
  follow_data(span, kernel);

  using Kind = Interval::Kind;
  const Kind launch = kernel.is_first_launch ? Kind::first_launch : Kind::kernel;
  sweep_.add({span.start, span.start + length, row,
              span.activity == Activity::kernel ? launch : Kind::transfer});
}

void Tally::add_loading(std::uint64_t time) {
  sweep_.add({.start = time, .kind = Interval::Kind::loading});
}

Result Tally::result_of(const Key& key, std::uint32_t row) const {
  const Sums& sums = sums_[row];
  const RowTimes& times = sweep_.rows()[row];
  Traced traced{.activity = key.activity,
                .calls = std::max<std::size_t>(sums.calls, 1),
                .graph_calls = sums.graph_calls,
                .total = from_nanoseconds(sums.nanoseconds),
                .elapsed = from_nanoseconds(times.elapsed),
                .alone = from_nanoseconds(times.alone),
                .gaps = from_nanoseconds(times.gaps),
                .waits = from_nanoseconds(times.waits),
                .pageable = key.pageable};
  const auto calls = static_cast<double>(traced.calls);
  Result result{.seconds = traced.total / calls, .origin = Origin::traced};
  std::vector<Reuse> reuses;
  for (const auto& [time, reuse] : sums.samples) {
    if (sums.is_uniform) result.samples.push_back(time);
    if (reuse && key.gemm) reuses.push_back(*reuse);
  }
  if (!reuses.empty()) traced.reuse = median_of(std::move(reuses));

  if (key.activity != Activity::kernel) {
    result.impl = transfer_name(key.activity, key.pageable);
    result.bytes = Bytes{sums.bytes / calls * passes_of(key.activity)};
  } else if (key.symbol == nullptr && !key.gemm) {
    result.impl = "other kernels";
  } else {
    result.kernel = readable_kernel_name(sums.longest_symbol->c_str());
    result.impl = short_kernel_name(result.kernel);
  }
  if (key.shape || key.gemm) {
    const KernelShape& shape = sums.longest.shape;
    result.launch = launch_of(shape);
    if (shape.local_bytes > 0) traced.local_memory = Bytes{static_cast<double>(shape.local_bytes)};
  }
  if (key.gemm) describe_gemm(*key.gemm, result, traced);
  result.traced = std::make_shared<Traced>(traced);
  return result;
}

void Tally::finish(std::uint64_t began, std::uint64_t ended, Run& run, Trace& trace) {
  trace.timelines.push_back(sweep_.finish(began, ended));
  for (const auto& [key, row] : rows_) {
    run.results.push_back(result_of(key, row));
    run.results.back().device = run.devices.size() - 1;
  }
  if (has_merged_rows_) {
    run.notes.push_back(fmt::format(
        "There were over {} distinct launches. Later ones are summed by kernel, without shapes.",
        with_commas(most_rows)));
  }
  if (sweep_.late() > 0) {
    run.notes.push_back(fmt::format(
        "{} records came too late to be put in order, so some of their time counts as idle.",
        with_commas(static_cast<double>(sweep_.late()))));
  }
}

}  // namespace headroom::trace
