#include "workflows/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "headroom/error.hpp"
#include "model/format.hpp"
#include "model/text.hpp"
#include "model/work.hpp"
#include "workflows/suites.hpp"

namespace headroom {
namespace {

template <class T>
std::vector<T> or_default(const std::vector<T>& given, T fallback) {
  return given.empty() ? std::vector{fallback} : given;
}

template <class T>
bool admits(const std::vector<T>& filter, const auto& value) {
  return filter.empty() || std::ranges::find(filter, value) != filter.end();
}

/// Throws unless every one of `given` is allowed for the op.
template <class T>
void require_among(const char* flag, const std::vector<T>& given, const std::vector<T>& allowed,
                   Op op) {
  const auto text_of = [](const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return std::string(name_of(value));
    } else {
      return value;
    }
  };
  for (const T& value : given) {
    if (std::ranges::count(allowed, value) > 0) continue;
    std::vector<std::string> names(allowed.size());
    std::ranges::transform(allowed, names.begin(), text_of);
    throw InputError(fmt::format("{}: {} does not apply to {}; choose from {}", flag,
                                 in_quotes(text_of(value)), name_of(op), joined(names, ", ")));
  }
}

std::vector<Layout> layouts_of(Op op) {
  if (op == Op::gemv) return {Layout::n, Layout::t};
  if (op == Op::gemm) return {Layout::nn, Layout::nt, Layout::tn, Layout::tt};
  return {};
}

std::vector<DType> dtypes_of(Op op) {
  using enum DType;
  if (op == Op::gemv) return {f16, bf16, f32, f64};
  if (op == Op::gemm) return {f16, bf16, tf32, f32, f64};
  if (op == Op::fma) return {f32, f64};
  return {u8, f16, bf16, f32, f64};
}

void require_few_enough(double count) {
  if (count <= max_jobs) return;
  throw InputError(fmt::format("that is {:.0f} problems, over the limit of {}; use larger steps",
                               count, max_jobs));
}

std::vector<Shape> fma_shapes(const BenchRequest& request, const DeviceRecord& device, Bytes free) {
  const bool is_gpu = device.kind == DeviceKind::cuda;
  const std::int64_t full = fma_threads(device, free);
  const std::int64_t compute_bound = is_gpu ? 4096 : 256;
  std::vector<Shape> shapes;

  if (request.threads.empty() && request.chains.empty() && request.steps.empty()) {
    if (!request.shapes.empty()) return request.shapes;
    for (std::int64_t steps = 1; steps <= compute_bound; steps *= 4) {
      shapes.push_back({full, fma_chains, steps});
    }
    // A full GPU hides a short chain behind other warps, so chains show only with few of them.
    const std::int64_t few = is_gpu ? 128 * device.spec.processors.value_or(1) : full / 16;
    for (std::int64_t chains = 1; chains <= fma_chains; chains *= 2) {
      shapes.push_back({few, chains, is_gpu ? 4 * compute_bound : compute_bound});
    }
    for (std::int64_t threads = 256; threads < full / 4; threads *= 8) {
      shapes.push_back({threads, fma_chains, compute_bound});
    }
    return shapes;
  }

  if (!request.shapes.empty()) {
    throw InputError("--shape gives threads, chains and steps; do not mix it with their flags");
  }
  const auto all_threads = or_default(request.threads, full);
  const auto all_chains = or_default(request.chains, fma_chains);
  const auto all_steps = or_default(request.steps, compute_bound);
  require_few_enough(static_cast<double>(all_threads.size() * all_chains.size()) *
                     static_cast<double>(all_steps.size()));
  for (const std::int64_t threads : all_threads) {
    for (const std::int64_t chains : all_chains) {
      for (const std::int64_t steps : all_steps) shapes.push_back({threads, chains, steps});
    }
  }
  return shapes;
}

std::vector<Shape> shapes_of(const BenchRequest& request, DType widest, const DeviceRecord& device,
                             Bytes free) {
  if (request.op == Op::fma) return fma_shapes(request, device, free);
  if (!request.shapes.empty()) return request.shapes;
  if (request.batch != 1 || !request.order.empty()) {
    throw InputError(fmt::format("{} needs --shape", request.batch != 1 ? "--batch" : "--order"));
  }
  return {usual_shape(request.op, widest, device.kind, free)};
}

std::vector<Job> listed_jobs(const BenchRequest& request, const DeviceRecord& device, Bytes free) {
  const Op op = request.op;
  const auto dtypes = or_default(request.dtypes, usual_dtype(op, device.kind));
  const auto shapes = shapes_of(request, std::ranges::max(dtypes, {}, size_of), device, free);
  std::vector<std::optional<Layout>> layouts(request.layouts.begin(), request.layouts.end());
  if (layouts.empty()) {
    layouts.push_back(layouts_of(op).empty() ? std::nullopt
                                             : std::optional(layouts_of(op).front()));
  }
  require_few_enough(static_cast<double>(shapes.size() * dtypes.size() * layouts.size()));

  std::vector<Job> jobs;
  for (const DType dtype : dtypes) {
    for (const auto layout : layouts) {
      for (const Shape& shape : shapes) {
        jobs.push_back(make_job(op, dtype, layout, shape, device.kind));
        Problem& problem = jobs.back().problem;
        problem.batch = request.batch;
        problem.order = request.order;
        if (op == Op::permute && problem.order.empty()) {
          problem.order.resize(shape.size());
          std::iota(problem.order.rbegin(), problem.order.rend(), 0);
        }
        require_well_formed(problem);
      }
    }
  }
  return jobs;
}

std::vector<Job> narrowed_suite(const BenchRequest& request, DeviceKind kind) {
  if (!request.shapes.empty()) {
    throw InputError("a suite has its own shapes; leave out --shape and --size, or --suite");
  }
  if (request.batch != 1 || !request.order.empty()) {
    throw InputError("a suite has its own problems; leave out --batch and --order, or --suite");
  }
  require_among("--set", request.sets, suite_sets(request.op), request.op);
  std::vector<Job> jobs = suite_jobs(request, kind);
  std::erase_if(jobs, [&](const Job& job) {
    return !admits(request.sets, job.set) || !admits(request.dtypes, job.problem.dtype) ||
           !admits(request.layouts, job.problem.layout);
  });
  if (jobs.empty()) {
    throw InputError(
        "no problem of the suite has that type and layout; leave out --dtype or --layout");
  }
  return jobs;
}

void set_accumulator(Problem& problem, DType accumulate) {
  const bool half_sums = problem.op == Op::gemm && problem.dtype == DType::f16;
  if (accumulate != problem.accumulate && (!half_sums || accumulate != DType::f16)) {
    throw InputError(fmt::format("--accumulate: {} {} cannot accumulate in {}; use {}{}",
                                 name_of(*problem.dtype), name_of(problem.op), name_of(accumulate),
                                 name_of(*problem.accumulate), half_sums ? " or f16" : ""));
  }
  problem.accumulate = accumulate;
}

}  // namespace

Job make_job(Op op, DType dtype, std::optional<Layout> layout, Shape shape, DeviceKind kind,
             Timing timing) {
  Problem problem{.op = op, .dtype = dtype, .layout = layout, .shape = std::move(shape)};
  if (op == Op::gemv || op == Op::gemm) {
    problem.accumulate = dtype == DType::f64 ? DType::f64 : DType::f32;
  }
  return {.problem = std::move(problem), .plan = default_plan(kind, timing)};
}

std::int64_t fma_threads(const DeviceRecord& device, Bytes free_memory) {
  // On a GPU, whole waves: the most threads that an SM holds, 1024, 1536 or 2048, divides this.
  constexpr std::int64_t threads_per_sm = 8 * 6144;
  constexpr Bytes bytes_per_thread{2.0 * fma_chains * sizeof(double)};
  std::int64_t threads = device.kind == DeviceKind::cuda
                             ? threads_per_sm * device.spec.processors.value_or(1)
                             : std::int64_t{1} << 21;
  while (threads > 1 && static_cast<double>(threads) * bytes_per_thread > free_memory / 2) {
    threads /= 2;
  }
  return threads;
}

std::vector<Job> plan_bench(const BenchRequest& request, const DeviceRecord& device,
                            Bytes free_memory) {
  require_among("--dtype", request.dtypes, dtypes_of(request.op), request.op);
  require_among("--layout", request.layouts, layouts_of(request.op), request.op);
  std::vector<std::string> impls{impl::ours, impl::cublas, impl::openblas};
  if (request.op == Op::gemv) impls.emplace_back(impl::read);
  if (only_moves_bytes(request.op)) impls.emplace_back(impl::copy);
  require_among("--impl", request.impls, impls, request.op);
  if (request.budget > max_budget) {
    throw InputError(fmt::format("--budget: {} is over the limit of {}; it applies to each row",
                                 to_text(*request.budget), to_text(max_budget)));
  }
  if (request.force_mma_sync && device.kind != DeviceKind::cuda) {
    throw UnavailableError("--mma-sync needs a GPU, and the device is the CPU");
  }

  std::vector<Job> jobs = request.suite ? narrowed_suite(request, device.kind)
                                        : listed_jobs(request, device, free_memory);
  for (Job& job : jobs) {
    job.impls = request.impls;
    job.options.force_mma_sync |= request.force_mma_sync;
    if (request.timing) job.plan.timing = *request.timing;
    if (request.budget) job.plan.set_budget(*request.budget);
    if (request.accumulate) set_accumulator(job.problem, *request.accumulate);
  }
  return jobs;
}

void bench(Session& session, const BenchRequest& request) {
  // A suite is run for its summary, and a sweep for its causes.
  const Seconds for_experiments = request.suite ? Seconds{1.5} : usual_experiment_time;
  session.sweep(plan_bench(request, session.device(), session.free_memory()), for_experiments);
}

}  // namespace headroom
