#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "frameworks/torch_op.hpp"
#include "model/task.hpp"

namespace headroom::frameworks {

/// The ops that one call of a function ran, in order. Views are not among them.
struct TorchCall {
  std::vector<TorchOp> ops{};
  std::set<std::int64_t> kept{};  ///< The storages that outlive the call.
};

struct CallWork {
  Task task{};
  std::string why_unknown{};  ///< A clause, if the task has no work.
};

/// The least that any implementation of the call must do: it reads once what existed before, does
/// the products, and writes once what is left afterwards. Intermediates are not counted.
CallWork work_of(const TorchCall& call);

}  // namespace headroom::frameworks
