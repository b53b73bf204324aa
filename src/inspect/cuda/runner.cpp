#include "inspect/runner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "headroom/error.hpp"
#include "inspect/cuda/numbers.hpp"
#include "inspect/cuda/outputs.hpp"
#include "inspect/cuda/yardstick.hpp"
#include "inspect/indices.hpp"
#include "measure/job.hpp"
#include "record/counts.hpp"

namespace headroom::inspect {
namespace {

constexpr Seconds to_prepare{120};
/// The probes slow a kernel that does little but access memory by about this much.
constexpr double slowest_counting = 300;

/// An entry that has got as far as the GPU.
struct Contestant {
  std::size_t index;
  const Entry& entry;
  Staged staged;
  Inspection inspection = entry.inspection;
  ptx::Tally tally = entry.tally;
  std::vector<Use> uses{};  ///< Empty if it was not counted.
};

void set_work(Result& row, const PlannedLaunch& planned) {
  using enum Count;
  const auto count = [&](Count name) { return count_of(row.inspection->counts, name); };
  const Bytes written{count(distinct_store_bytes)};
  const Bytes bytes = Bytes{count(distinct_load_bytes)} + written;
  if (count(warp_instructions) > 0) {
    row.flops =
        Flops{count(fp32_flops) + count(fp64_flops) + count(fp16_flops) + count(tensor_flops)};
    row.bytes = bytes;
  }
  if (planned.flops) row.flops = planned.flops;
  if (planned.bytes) row.bytes = planned.bytes;
  if (bytes.value > 0) row.written = planned.bytes ? *planned.bytes * (written / bytes) : written;
}

class Runner {
 public:
  Runner(std::unique_ptr<Device> gpu, const Build& built, const Request& request)
      : gpu_(std::move(gpu)),
        stream_(static_cast<cudaStream_t>(gpu_->stream())),
        sampler_(*gpu_),
        built_(built),
        request_(request),
        image_(built.cubin, built.program.module, stream_) {}

  std::vector<Result> run(std::span<const Entry> heat, const Watch& watch) {
    std::vector<Result> rows = race(heat, watch);
    // The heat's buffers are gone by now, which leaves room.
    for (Result& row : rows) {
      if (!row.bytes) continue;
      const Bytes written = row.written.value_or(Bytes{});
      const auto [known, is_new] = yardsticks_.try_emplace({*row.bytes, written});
      if (is_new) {
        known->second =
            time_plain_traffic(sampler_, *row.bytes - written, written, request_.timing);
      }
      const auto inspection = std::make_shared<Inspection>(*row.inspection);
      inspection->yardstick = known->second;
      row.inspection = inspection;
    }
    return rows;
  }

 private:
  std::vector<Result> race(std::span<const Entry> heat, const Watch& watch) {
    Inputs inputs(stream_);
    std::vector<Contestant> field;
    for (std::size_t i = 0; i < heat.size(); ++i) {
      if (heat[i].state == Entry::State::failed) continue;
      watch(i, Step::prepare, to_prepare);
      field.push_back({i, heat[i], inputs.stage(heat[i], image_)});
      try_out(field.back(), inputs, watch);
    }
    if (field.size() > 1) compare_outputs(field, watch);

    const std::vector<Series> series = time(field, watch);
    watch(field.back().index, Step::prepare, to_prepare);
    std::vector<Result> rows;
    for (std::size_t i = 0; i < field.size(); ++i) {
      const Contestant& one = field[i];
      Result& row = rows.emplace_back(built_.row_of(one.entry, one.tally, one.inspection));
      row.timing = request_.timing;
      record_samples(row, series[i]);
      set_work(row, *one.entry.planned);
    }
    return rows;
  }

  Seconds launch_afresh(const Contestant& one, Step step, const Watch& watch) {
    one.staged.refill();
    finish_kernel(stream_);
    watch(one.index, step, request_.timeout);
    const Seconds start = sampler_.now();
    one.staged.launch();
    finish_kernel(stream_);
    return sampler_.now() - start;
  }

  void try_out(Contestant& one, Inputs& inputs, const Watch& watch) {
    const Entry& entry = one.entry;
    const bool has_faulted = entry.state == Entry::State::faulted;
    const Seconds time = has_faulted ? Seconds{} : launch_afresh(one, Step::first_launch, watch);
    if (entry.state == Entry::State::uncountable) return;

    const Seconds to_count = request_.timeout + slowest_counting * time;
    watch(one.index, Step::count, to_count);
    if (!copy_) copy_.emplace(built_.instrumented_cubin, built_.program.module, stream_);
    const Staged staged = inputs.stage(entry, *copy_);
    Counted counted = count_launch(built_, entry, *copy_, staged, time, stream_);
    if (has_faulted) throw UnavailableError(entry.trouble);
    const ptx::Probed& probed = built_.instrumented.kernels.at(entry.symbol);
    ptx::add_readings(one.tally, probed, counted.readings, entry.inspection.compiled);
    one.uses = std::move(counted.uses);

    const std::vector<Given> given = staged.given();
    for (std::size_t i = 0; i < given.size() && entry.varies_indices; ++i) {
      const Input& input = staged.inputs[i];
      if (!input.has_default_integers() || !one.uses[i].is_read) continue;
      const Numbers numbers{input.data(), input.use->buffer.type.number,
                            input.use->buffer.numbers()};
      const auto count_with = [&](int value) {
        watch(one.index, Step::vary_indices, to_count);
        Staged varied = staged;
        varied.inputs[i].refill = [&] {
          fill_numbers(numbers, {.start = static_cast<double>(value)}, stream_);
        };
        return count_launch(built_, entry, *copy_, varied, time, stream_).readings;
      };
      if (const auto range =
              wider_index_range(probed, given, numbers.type, counted.readings, count_with)) {
        one.inspection.narrow_indices.push_back({given[i].name, given[range->table].name,
                                                 range->end, built_.sources.line_at(range->place)});
      }
    }
  }

  void compare_outputs(std::vector<Contestant>& field, const Watch& watch) {
    std::optional<ReferenceOutput> reference;
    for (Contestant& one : field) {
      launch_afresh(one, Step::time, watch);
      watch(one.index, Step::prepare, to_prepare);
      if (!reference) {
        reference.emplace(one.entry.row.impl, one.staged, one.uses, stream_);
        continue;
      }
      auto [was_compared, difference] = reference->compare(one.staged, one.uses);
      one.inspection.was_compared = was_compared;
      one.inspection.difference = std::move(difference);
    }
  }

  /// What one launch writes and another reads, itself included, is put back before each sample.
  static std::vector<const Input*> spoiled_inputs(const std::vector<Contestant>& field) {
    std::map<void*, std::pair<const Input*, Use>> uses;
    for (const Contestant& one : field) {
      for (std::size_t i = 0; i < one.staged.inputs.size(); ++i) {
        auto& [input, use] = uses[one.staged.inputs[i].data()];
        input = &one.staged.inputs[i];
        use.is_read |= one.uses.empty() || one.uses[i].is_read;
        use.is_written |= one.uses.empty() || one.uses[i].is_written;
      }
    }
    std::vector<const Input*> spoiled;
    for (const auto& [data, known] : uses) {
      if (known.second.is_read && known.second.is_written) spoiled.push_back(known.first);
    }
    return spoiled;
  }

  std::vector<Series> time(const std::vector<Contestant>& field, const Watch& watch) {
    std::vector<Launch> launches;
    for (const Contestant& one : field) {
      one.staged.refill();
      launches.emplace_back([&] {
        watch(one.index, Step::time, request_.timeout + Seconds{1});
        one.staged.launch();
      });
    }
    SamplingPlan plan = default_plan(DeviceKind::cuda, request_.timing);
    plan.restore = [&, spoiled = spoiled_inputs(field)] {
      for (const Input* input : spoiled) input->refill();
      if (spoiled.empty()) return;
      for (const auto& fill : field.front().staged.symbol_fills) fill();
    };
    return sampler_.race(launches, plan);
  }

  std::unique_ptr<Device> gpu_;
  cudaStream_t stream_;
  Sampler sampler_;
  const Build& built_;
  const Request& request_;
  Image image_;
  std::optional<Image> copy_;
  std::map<std::pair<Bytes, Bytes>, std::optional<Seconds>> yardsticks_;
};

}  // namespace

HeatRunner open_runner(std::unique_ptr<Device> gpu, const Build& built, const Request& request) {
  return std::bind_front(&Runner::run, std::make_shared<Runner>(std::move(gpu), built, request));
}

}  // namespace headroom::inspect
