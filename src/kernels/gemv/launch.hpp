#pragma once

#include "headroom/gemv.hpp"
#include "kernels/gemv/plan.hpp"

namespace headroom::kernels {

/// The arguments of `gemv`, already checked.
template <class T>
struct GemvCall {
  Accumulator<T> alpha;
  Operand<T> a;
  VectorView<const T> x;
  Accumulator<T> beta;
  VectorView<T> y;
  Workspace workspace;
};

template <class T>
GemvShape shape_of(const GemvCall<T>& call);

/// `plan` is for `shape_of(call)`, on any GPU that is no newer than the current one. Returns
/// false, having queued nothing, if the plan's clusters cannot run on the stream.
template <class T>
[[nodiscard]] bool launch_gemv(const GemvCall<T>& call, const GemvPlan& plan, cudaStream_t stream);

}  // namespace headroom::kernels
