#include "workflows/survey.hpp"

#include <utility>

#include "workflows/bench.hpp"
#include "workflows/suites.hpp"

namespace headroom {

std::vector<Job> plan_survey(const DeviceRecord& device, Bytes free_memory) {
  const DeviceKind kind = device.kind;
  const auto shape_of = [&](Op op) {
    return usual_shape(op, usual_dtype(op, kind), kind, free_memory);
  };
  std::vector<Job> jobs;
  const auto add = [&](Op op, std::optional<Layout> layout, Shape shape) {
    jobs.push_back(make_job(op, usual_dtype(op, kind), layout, std::move(shape), kind));
  };

  for (const Layout layout : {Layout::n, Layout::t}) {
    add(Op::gemv, layout, shape_of(Op::gemv));
  }
  add(Op::transpose, std::nullopt, shape_of(Op::transpose));
  // One loop on each side of the ridge point.
  for (const std::int64_t steps : {4, kind == DeviceKind::cuda ? 4096 : 256}) {
    add(Op::fma, std::nullopt, {fma_threads(device, free_memory), fma_chains, steps});
  }
  // Last, because they heat the device.
  const Shape aligned = shape_of(Op::gemm);
  add(Op::gemm, Layout::nn, aligned);
  add(Op::gemm, Layout::nn, Shape(3, aligned.front() - 1));
  if (kind == DeviceKind::cuda) {
    // Its parts take twice the room of its inputs.
    jobs.push_back(make_job(Op::gemm, DType::f32, Layout::nn,
                            usual_shape(Op::gemm, DType::f32, kind, free_memory / 2), kind));
  }
  return jobs;
}

void survey(Session& session) {
  constexpr Seconds for_experiments{1.5};
  session.need_ceilings();
  session.sweep(plan_survey(session.device(), session.free_memory()), for_experiments);
}

}  // namespace headroom
