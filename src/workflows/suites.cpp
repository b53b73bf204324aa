#include "workflows/suites.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "headroom/error.hpp"
#include "model/work.hpp"
#include "workflows/gemm_suite.hpp"
#include "workflows/seeded_draws.hpp"

namespace headroom {
namespace {

constexpr Bytes least_large = 32 * mebibyte;
constexpr Bytes most_large = 2 * gibibyte;
constexpr std::size_t random_shape_count = 50;

std::vector<Shape> standard_shapes(Op op) {
  if (op == Op::gemv) {
    return {{5672, 10864},  {4096, 4096},   {14336, 4096}, {4096, 14336}, {128256, 4096},
            {16384, 16384}, {10001, 10001}, {64, 1048576}, {1048576, 64}, {4194304, 12}};
  }
  return {{4096, 4096}, {10240, 10240}, {16384, 16384}, {32768, 32768}, {10001, 9999},
          {8191, 8193}, {64, 1048576},  {1048576, 64},  {16777216, 3},  {3, 16777216}};
}

/// Under 1 MiB even in f64.
std::vector<Shape> small_shapes() {
  return {{16, 16},   {64, 64},   {100, 300}, {256, 256},
          {333, 385}, {32, 4000}, {4000, 32}, {20001, 5}};
}

Bytes matrix_bytes(const Shape& shape, DType dtype) {
  return Bytes{static_cast<double>(shape[0] * shape[1] * size_of(dtype))};
}

class RandomShapes : SeededDraws {
 public:
  using SeededDraws::SeededDraws;

  /// In turn: two of any proportions, one with odd sizes, one very tall and one very wide.
  Shape next(DType dtype) {
    const double elements = large_count(dtype, most_large);
    const std::size_t turn = count_++ % 5;
    const double side = turn < 3 ? std::sqrt(elements) * log_uniform(0.125, 8) : log_uniform(2, 64);
    const std::int64_t odd = turn == 2 ? 1 : 0;
    const std::int64_t rows = static_cast<std::int64_t>(side) | odd;
    const std::int64_t cols = static_cast<std::int64_t>(elements) / rows | odd;
    return turn == 3 ? Shape{cols, rows} : Shape{rows, cols};
  }

  /// A side of up to some hundreds against a long odd one; in turn tall and wide.
  Shape next_oblong(DType dtype) {
    const auto side = static_cast<std::int64_t>(log_uniform(64, 700));
    const std::int64_t length = static_cast<std::int64_t>(large_count(dtype, gibibyte)) / side | 1;
    return count_++ / 4 % 2 == 0 ? Shape{length, side} : Shape{side, length};
  }

  Problem next_batch(DType dtype) {
    const auto side = [&] { return static_cast<std::int64_t>(log_uniform(2, 200)); };
    const Shape shape{side(), side()};
    const auto elements = static_cast<std::int64_t>(large_count(dtype, gibibyte));
    return {.op = Op::transpose,
            .dtype = dtype,
            .shape = shape,
            .batch = elements / shape[0] / shape[1]};
  }

  /// Of 3 to 6 axes, in any order but their own. A third have sizes that are multiples of 8.
  Problem next_permutation(DType dtype) {
    const std::size_t rank = 3 + below(4);
    const bool is_round = count_++ % 3 == 0;
    Problem problem{.op = Op::permute, .dtype = dtype};
    double left = large_count(dtype, gibibyte);
    for (std::size_t axes = rank; axes > 0; --axes) {
      const double share = axes == 1 ? 1 : log_uniform(0.4, 1.6) / static_cast<double>(axes);
      auto size =
          std::max<std::int64_t>(2, static_cast<std::int64_t>(std::ceil(std::pow(left, share))));
      if (is_round && size > 6) size = (size + 7) / 8 * 8;
      problem.shape.push_back(size);
      left /= static_cast<double>(size);
    }
    shuffle(problem.shape);
    problem.order.resize(rank);
    std::iota(problem.order.begin(), problem.order.end(), 0);
    while (std::ranges::is_sorted(problem.order)) shuffle(problem.order);
    return problem;
  }

 private:
  double large_count(DType dtype, Bytes most) {
    constexpr double rounding_room = 1.01;
    return log_uniform(least_large.value * rounding_room, most.value / rounding_room) /
           size_of(dtype);
  }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::size_t i = 1; i < values.size(); ++i) std::swap(values[i], values[below(i + 1)]);
  }

  std::size_t count_ = 0;
};

/// A seeded set, whose problems take the types in turn and are then grouped by type.
template <class Draw>
void add_drawn(std::vector<Job>& jobs, const char* set, std::size_t count,
               const std::vector<DType>& dtypes, DeviceKind kind, const Draw& draw) {
  const std::ptrdiff_t first = std::ssize(jobs);
  for (std::size_t i = 0; i < count; ++i) {
    jobs.push_back({.problem = draw(dtypes[i % dtypes.size()], i / dtypes.size()),
                    .plan = default_plan(kind, Timing::cold)});
    jobs.back().set = set;
  }
  std::ranges::stable_sort(jobs.begin() + first, jobs.end(), {},
                           [](const Job& job) { return job.problem.dtype; });
}

std::vector<DType> moved_dtypes(const BenchRequest& request) {
  using enum DType;
  return request.dtypes.empty() ? std::vector{u8, f16, f32, f64} : request.dtypes;
}

std::vector<Job> permute_suite(const BenchRequest& request, DeviceKind kind) {
  using enum DType;
  std::vector<Job> jobs;
  const auto add = [&](DType dtype, Shape shape, std::vector<int> order) {
    jobs.push_back(make_job(Op::permute, dtype, std::nullopt, std::move(shape), kind));
    jobs.back().problem.order = std::move(order);
    jobs.back().set = "standard";
  };
  add(u8, {256, 224, 224, 3}, {0, 3, 1, 2});   // Pixels to planes.
  add(bf16, {8, 1024, 12, 64}, {0, 2, 1, 3});  // Attention heads.
  add(bf16, {32, 2048, 32, 128}, {0, 2, 1, 3});
  add(bf16, {256, 64, 56, 56}, {0, 2, 3, 1});               // NCHW to NHWC.
  add(bf16, {16, 64, 2, 2, 128, 128}, {0, 1, 4, 2, 5, 3});  // Pixel shuffle.
  add(f32, {64, 3, 14, 16, 14, 16}, {0, 2, 4, 1, 3, 5});    // Patches.
  add(f32, Shape(4, 96), {3, 2, 1, 0});
  add(f32, Shape(6, 20), {4, 1, 5, 0, 3, 2});
  RandomShapes random(request.seed);
  add_drawn(jobs, "random", 100, moved_dtypes(request), kind,
            [&](DType dtype, std::size_t /*round*/) { return random.next_permutation(dtype); });
  return jobs;
}

std::vector<Job> memory_suite(const BenchRequest& request, DeviceKind kind) {
  using enum DType;
  const Op op = request.op;
  std::vector<DType> dtypes = moved_dtypes(request);
  std::vector<std::optional<Layout>> layouts{std::nullopt};
  if (op == Op::gemv) {
    dtypes = kind == DeviceKind::cuda ? std::vector{f32, f16, bf16, f64} : std::vector{f32, f64};
    layouts = {Layout::n, Layout::t};
  }
  if (!request.dtypes.empty()) dtypes = request.dtypes;
  if (!request.layouts.empty()) layouts.assign(request.layouts.begin(), request.layouts.end());

  std::vector<Job> jobs;
  const auto add = [&](const char* set, DType dtype, std::optional<Layout> layout, Shape shape) {
    jobs.push_back(make_job(op, dtype, layout, std::move(shape), kind));
    jobs.back().set = set;
  };
  const auto add_each = [&](const char* set, const std::vector<Shape>& shapes, Bytes least) {
    for (const DType dtype : dtypes) {
      for (const Shape& shape : shapes) {
        if (matrix_bytes(shape, dtype) < least) continue;
        for (const auto layout : layouts) add(set, dtype, layout, shape);
      }
    }
  };

  add_each("standard", standard_shapes(op), least_large);
  RandomShapes random(request.seed);
  add_drawn(jobs, "random", random_shape_count, dtypes, kind, [&](DType dtype, std::size_t round) {
    return make_job(op, dtype, layouts[round % layouts.size()], random.next(dtype), kind).problem;
  });
  if (op == Op::transpose) {
    add_drawn(jobs, "oblong", 24, dtypes, kind, [&](DType dtype, std::size_t /*round*/) {
      return Problem{.op = op, .dtype = dtype, .shape = random.next_oblong(dtype)};
    });
    add_drawn(jobs, "batches", 32, dtypes, kind, [&](DType dtype, std::size_t round) {
      if (round > 0) return random.next_batch(dtype);
      return Problem{.op = op, .dtype = dtype, .shape = {17, 19}, .batch = 100'000};
    });
  }
  add_each("small", small_shapes(), Bytes{0});
  return jobs;
}

Shape roomy_shape(Op op, DeviceKind kind) {
  const bool is_gpu = kind == DeviceKind::cuda;
  if (op == Op::gemv) return {5672, 10864};
  if (op == Op::permute) return Shape(4, 96);
  return op == Op::gemm ? Shape(3, is_gpu ? 4096 : 2048) : Shape(2, is_gpu ? 10240 : 8192);
}

}  // namespace

DType usual_dtype(Op op, DeviceKind kind) {
  return op == Op::gemm && kind == DeviceKind::cuda ? DType::f16 : DType::f32;
}

Shape usual_shape(Op op, DType dtype, DeviceKind kind, Bytes free_memory) {
  // Besides the operands there are a yardstick's buffers, padded copies and the eviction buffer.
  constexpr double usable_share = 0.4;
  Problem problem{.op = op, .dtype = dtype, .shape = roomy_shape(op, kind)};
  while (work_of(problem)->bytes() > usable_share * free_memory &&
         std::ranges::min(problem.shape) >= 16) {
    for (std::int64_t& size : problem.shape) size = size / 16 * 8;  // Tensor cores need 8.
  }
  return problem.shape;
}

std::vector<std::string> suite_sets(Op op) {
  std::vector<std::string> sets;
  for (const Job& job : suite_jobs({.op = op}, DeviceKind::cuda)) {
    if (sets.empty() || sets.back() != job.set) sets.push_back(job.set);
  }
  return sets;
}

std::vector<Job> suite_jobs(const BenchRequest& request, DeviceKind kind) {
  if (request.op == Op::permute) return permute_suite(request, kind);
  if (request.op != Op::gemm) return memory_suite(request, kind);
  if (kind == DeviceKind::cuda) return gemm_suite(request.seed);
  throw UnavailableError("the gemm suite needs a GPU; on the CPU use --size");
}

}  // namespace headroom
