#include "record/import/importer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/card_names.hpp"
#include "model/format.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"
#include "model/work.hpp"
#include "record/import/device_text.hpp"
#include "record/import/naming.hpp"

namespace headroom::importing {
namespace {

constexpr std::size_t most_skips_noted = 10;
constexpr std::size_t most_notes = 100;

/// One size stands for a square, a cube, or the length of a copy; and a GEMM's square for a cube.
Shape full_shape(Op op, const Shape& shape) {
  if (op == Op::gemm && shape.size() == 2 && shape[0] == shape[1])
    return {shape[0], shape[0], shape[0]};
  const bool has_equal_sides = op == Op::gemm || op == Op::gemv || op == Op::transpose;
  if (shape.size() != 1 || (!has_equal_sides && op != Op::copy)) return shape;
  return op == Op::copy ? Shape{1, shape[0]} : Shape(rank_of(op), shape[0]);
}

/// A GEMM's four sizes start with its batch.
void complete_shape(Problem& problem) {
  Shape& shape = problem.shape = full_shape(problem.op, problem.shape);
  if (problem.op != Op::gemm || shape.size() != 4 || problem.batch != 1) return;
  problem.batch = shape.front();
  shape.erase(shape.begin());
}

/// A GEMM of one-byte inputs mostly has a wider output, and its two rates show how wide.
void infer_output_type(Reading& reading) {
  Problem& problem = reading.row.problem;
  if (problem.op != Op::gemm || problem.output_dtype || size_of(*problem.dtype) != 1 ||
      !reading.bandwidth || !reading.flop_rate)
    return;
  const auto error_with = [&](std::optional<DType> output) {
    problem.output_dtype = output;
    const Work work = *work_of(problem);
    return std::abs(work.bytes().value / work.flops.value -
                    reading.bandwidth->value / reading.flop_rate->value);
  };
  problem.output_dtype =
      std::ranges::min({std::optional<DType>(), {DType::bf16}, {DType::f32}}, {}, error_with);
}

bool needs_type(const Reading& reading) {
  const Result& row = reading.row;
  const Problem& problem = row.problem;
  const bool needs_size = problem.op != Op::custom && !problem.shape.empty() && !row.bytes;
  const bool needs_roof =
      !only_moves_bytes(problem.op) && (row.flops > Flops{0} || reading.flop_rate);
  // So little arithmetic is memory-bound in any type.
  const bool is_light =
      reading.flop_rate && reading.bandwidth && reading.flop_rate->value < reading.bandwidth->value;
  return !problem.dtype && (needs_size || (needs_roof && !is_light));
}

/// A memcpy's size is in bytes, and its rate shows that: they are counted once, or both ways.
bool is_copy_of_bytes(const Reading& reading) {
  const Problem& problem = reading.row.problem;
  if (problem.op != Op::copy || problem.shape.size() != 1 || !reading.time || !reading.bandwidth)
    return false;
  const Printed moved = reading.bandwidth->scaled(reading.time->value);
  const Printed size{static_cast<double>(problem.shape[0]), reading.time->error};
  return agree(moved, size) || agree(moved, size.scaled(2));
}

/// "flops" heads a count as often as a rate. The sizes and the time tell which.
void reread_count_as_rate(Reading& reading, Flops work) {
  std::optional<Flops>& count = reading.row.flops;
  if (!count || !reading.time || reading.flop_rate || agree({count->value}, {work.value})) return;
  if (!agree(reading.time->scaled(count->value), {work.value})) return;
  reading.flop_rate = Printed{std::exchange(count, std::nullopt)->value, reading.time->error};
}

void count_work(Reading& reading) {
  Result& row = reading.row;
  Problem& problem = row.problem;
  complete_shape(problem);
  if (problem.weight_dtype == problem.dtype) problem.weight_dtype.reset();
  if (problem.output_dtype == problem.dtype) problem.output_dtype.reset();
  if (problem.weight_dtype && only_moves_bytes(problem.op)) {
    throw InputError(fmt::format("a {} has no weights; give its type alone", name_of(problem.op)));
  }
  if (problem.op == Op::gemv && problem.layout > Layout::t) {
    throw InputError("a gemv's layout is n or t");
  }

  if (problem.op == Op::gemv && problem.shape.empty() && !row.bytes && !reading.bandwidth &&
      row.verified != false) {
    throw ImportStopped("a gemv is bound by its bytes, and they are unknown; add --shape");
  }
  if (problem.dtype && !problem.shape.empty()) infer_output_type(reading);
  const auto work = work_of(problem);
  if (!work) return;
  reread_count_as_rate(reading, work->flops);
  if (!row.flops) row.flops = work->flops;
  if (!row.bytes) row.bytes = work->bytes();
}

/// The first device is for rows that name none, and there may have been no such row.
void drop_unused_default(Run& run) {
  const auto is_on_first = [](const Result& row) { return row.device == 0; };
  if (std::ranges::any_of(run.results, is_on_first)) return;
  run.devices.erase(run.devices.begin());
  for (Result& row : run.results) --row.device;
}

}  // namespace

void Importer::expect_results(std::size_t count) {
  if (count > max_results) {
    throw ImportStopped(fmt::format("it has over {} results; split it into smaller files",
                                    with_commas(max_results)));
  }
  run_.results.reserve(count);
}

std::size_t Importer::device_index(const DeviceRecord& device) {
  const std::string key = fmt::format("{}\n{}\n{}\n{}", device.name, name_of(device.kind),
                                      device.host, device.ordinal.value_or(-1));
  const auto [place, is_new] = device_indices_.try_emplace(key, run_.devices.size());
  if (is_new) run_.devices.push_back(device);
  return place->second;
}

std::size_t Importer::read_surroundings(std::string_view text, bool rows_name_gpus) {
  if (surrounding_gpu_) return *surrounding_gpu_;
  // Of a long file, only the ends are searched.
  constexpr std::size_t end = 16'000;
  const std::string ends = text.size() <= 2 * end ? std::string(text)
                                                  : fmt::format("{}\n{}", text.substr(0, end),
                                                                text.substr(text.size() - end));
  std::vector<DeviceRecord> devices = devices_described(ends);
  const auto name = rows_name_gpus || hints_.describes_gpu ? std::nullopt : card_mentioned_in(ends);
  if (devices.empty() && name) {
    note(fmt::format("The GPU is taken from the text's {}; use --gpu to change that.",
                     in_quotes(*name)));
  }
  if (devices.empty()) devices.push_back({.name = name.value_or("")});
  for (const DeviceRecord& other : devices) {
    if (other.name == devices.front().name) continue;
    note(fmt::format("The file names several GPUs. The first, {}, is taken unless --gpu is given.",
                     in_quotes(devices.front().name)));
  }
  return *(surrounding_gpu_ = device_index(devices.front()));
}

std::size_t Importer::cpu_index() {
  note("The CPU's rows have no limit, since its peaks are unknown.");
  return device_index({.name = "CPU", .kind = DeviceKind::cpu});
}

void Importer::apply_hints(Result& row) {
  const auto outrank = [&](const char* flag, auto& own, const auto& given) {
    if (!given) return;
    if (own && own != given) {
      note(fmt::format("{} {} replaces the file's {}.", flag, name_of(*given), name_of(*own)));
    }
    own = given;
  };
  Problem& problem = row.problem;
  auto op = problem.op == Op::custom ? std::nullopt : std::optional(problem.op);
  outrank("--op", op, hints_.op);
  problem.op = op.value_or(Op::custom);
  outrank("--dtype", problem.dtype, hints_.dtype);
  outrank("--accumulate", problem.accumulate, hints_.accumulate);
  outrank("--weight-dtype", problem.weight_dtype, hints_.weight_dtype);
  outrank("--output-dtype", problem.output_dtype, hints_.output_dtype);
  if (hints_.batch) {
    if (problem.batch != 1 && problem.batch != hints_.batch) {
      note(fmt::format("--batch {} replaces the file's.", *hints_.batch));
    }
    problem.batch = *hints_.batch;
  }
  if (!hints_.strides.empty()) problem.strides = hints_.strides;
  if (!hints_.order.empty()) problem.order = hints_.order;
  outrank("--layout", problem.layout, hints_.layout);
  outrank("--timing", row.timing, hints_.timing);
  if (hints_.flops) row.flops = hints_.flops;
  if (hints_.bytes) row.bytes = hints_.bytes;
  if (problem.shape.empty()) {
    problem.shape = hints_.shape;
  } else if (!hints_.shape.empty() && problem.shape.size() != hints_.shape.size()) {
    note("--shape is not used for rows that have sizes of their own.");
  }
}

// The first row decides for the rest: a small one could fit either count by chance.
Op Importer::infer_op(const Reading& reading) {
  const Shape& shape = reading.row.problem.shape;
  if (shape.size() >= op_by_rank_.size()) return Op::custom;
  std::optional<Op>& decided = op_by_rank_.at(shape.size());
  if (decided) return *decided;

  for (const Op op : {Op::gemm, Op::gemv}) {
    Problem problem{
        .op = op, .dtype = DType::f32, .shape = shape, .batch = reading.row.problem.batch};
    complete_shape(problem);
    if (!reading.time || !reading.flop_rate || problem.shape.size() != rank_of(op)) continue;
    const Printed rate = *reading.flop_rate;
    const Printed implied{work_of(problem)->flops.value / rate.value, rate.error};
    const auto fits = [&](double slip) {
      return (slip == 1 || !reading.time_has_unit) && agree(reading.time->scaled(slip), implied);
    };
    if (std::none_of(unit_slips.begin(), unit_slips.end(), fits)) continue;
    note(fmt::format("The rates and the times fit a {}; use --op to change that.", name_of(op)));
    return *(decided = op);
  }
  if (const Op op = mentioned.op;
      op != Op::custom &&
      (full_shape(op, shape).size() == rank_of(op) || (op == Op::gemm && shape.size() == 4))) {
    note(fmt::format("The text speaks of a {}; use --op to change that.", name_of(op)));
    return op;
  }
  if (!reading.flop_rate && !reading.bandwidth) return Op::custom;
  if (!reading.time && !reading.bandwidth) {
    throw ImportStopped(
        "the sizes do not say what was computed; add --op gemm, gemv, transpose or copy, or --op "
        "custom to judge the rates alone");
  }
  note("With --op, the rates would be checked against the sizes, and sweeps searched for cliffs.");
  return *(decided = Op::custom);
}

void Importer::infer_type(Reading& reading) {
  Result& row = reading.row;
  if (is_copy_of_bytes(reading)) {
    row.problem.dtype = DType::u8;
  } else if (mentioned.dtype) {
    row.problem.dtype = mentioned.dtype;
    note(fmt::format("The text speaks of {}; use --dtype to change that.",
                     name_of(*mentioned.dtype)));
  } else {
    const bool has_gpu =
        hints_.describes_gpu || std::ranges::any_of(run_.devices, [](const auto& device) {
          return device.kind == DeviceKind::cuda && (device.ordinal || !device.name.empty());
        });
    throw ImportStopped(fmt::format("the type is not given{}; add --dtype {}{}",
                                    has_gpu ? "" : ", nor the GPU", usual_dtypes,
                                    has_gpu ? "" : ", and --gpu NAME"));
  }
}

/// A step reads each weight once, and uses it in one FMA for each of its tokens.
void Importer::count_tokens(Reading& reading) {
  Result& row = reading.row;
  const auto parameters = hints_.parameters ? hints_.parameters : reading.parameters;
  if (!parameters)
    throw ImportStopped("a rate in tokens needs the model's size; add --parameters, such as 6.74B");
  if (!row.problem.dtype) infer_type(reading);
  const auto tokens = static_cast<double>(row.problem.batch);
  row.flops = Flops{2 * *parameters * tokens};
  if (!row.bytes)
    row.bytes =
        Bytes{*parameters * bits_of(row.problem.weight_dtype.value_or(*row.problem.dtype)) / 8};
  reading.time = Printed{tokens / reading.token_rate->value, reading.token_rate->error};
  note(
      "A step is taken to read all weights from one GPU, once. Attention and its cache are not "
      "counted.");
}

void Importer::add(Reading reading) {
  if (run_.results.size() == max_results) expect_results(max_results + 1);
  Result& row = reading.row;
  if (names_host_transfer(row.impl)) {
    throw InputError("it crosses the link to the host, which no peak of the GPU limits");
  }
  if (row.problem.op == Op::custom && reading.bandwidth && !reading.time &&
      lowercase(row.impl).starts_with("shared memory ")) {
    throw InputError("it is a rate of shared memory, which DRAM's peak does not limit");
  }
  apply_hints(row);
  if (reading.token_rate) count_tokens(reading);
  if (row.problem.op == Op::custom && !hints_.op && !row.problem.shape.empty() && !row.flops &&
      !row.bytes) {
    row.problem.op = infer_op(reading);
  }
  // A row that failed before it gave a figure has nothing to judge.
  if (reading.time || reading.flop_rate || reading.bandwidth || row.verified != false) {
    if (needs_type(reading)) infer_type(reading);
  } else if (!row.problem.dtype) {
    row.problem.dtype = mentioned.dtype;
  }
  count_work(reading);
  reconcile(reading);
  run_.results.push_back(std::move(row));
}

void Importer::count_skipped(const std::function<std::string()>& describe) {
  if (++skipped_ > most_skips_noted) return;
  if (skipped_ == 1) first_skipped_ = describe();
  run_.notes.push_back("Skipped " + describe() + ".");
}

void Importer::attempt(const std::function<std::string()>& place,
                       const std::function<void()>& read) {
  try {
    read();
  } catch (const ImportStopped&) {
    throw;
  } catch (const InputError& error) {
    count_skipped([&] { return place() + ": " + error.what(); });
  }
}

void Importer::attempt(const Line& line, const std::function<void()>& read) {
  attempt([&] { return fmt::format("line {}, {}", line.number, in_quotes(trimmed(line.text))); },
          read);
}

void Importer::attempt(std::string_view name, const std::function<void()>& read) {
  attempt([&] { return in_quotes(name); }, read);
}

void Importer::skip(const Line& line, std::string_view reason) {
  attempt(line, [&] { throw InputError(std::string(reason)); });
}

void Importer::note(std::string text) {
  if (notes_.size() < most_notes && notes_.insert(text).second) {
    run_.notes.push_back(std::move(text));
  }
}

Run Importer::finish() && {
  if (run_.results.empty()) {
    throw InputError(skipped_ == 0 ? "it has a header, but no rows"
                                   : "no row can be read; " + first_skipped_);
  }
  if (skipped_ > most_skips_noted) {
    run_.notes.push_back(
        fmt::format("In all, {} rows were skipped.", with_commas(static_cast<double>(skipped_))));
  }
  drop_unused_default(run_);
  return std::move(run_);
}

}  // namespace headroom::importing
