#include "backends/cuda/races/races.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "headroom/error.hpp"
#include "model/format.hpp"
#include "model/work.hpp"

namespace headroom::cuda {

Work checked_work(const Problem& problem, std::initializer_list<DType> types) {
  if (std::ranges::find(types, problem.dtype) == types.end()) {
    std::string names;
    for (const DType type : types)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(type));
    throw InputError(fmt::format("{} on this GPU has no type {}; set --dtype to one of {}",
                                 name_of(problem.op),
                                 problem.dtype ? name_of(*problem.dtype) : "chosen", names));
  }
  if (problem.shape.empty() || std::ranges::min(problem.shape) < 1) {
    throw InputError(fmt::format("the shape '{}' holds nothing to time; make every size 1 or more",
                                 to_text(problem.shape)));
  }
  return work_of(problem).value();
}

void require_memory(const Problem& problem, Bytes needed, Bytes held) {
  // Allocations are rounded up, and kernels are loaded into the same memory.
  needed += 64 * mebibyte;
  const Bytes free = free_device_memory() + held;
  if (needed <= free) return;
  throw InputError(fmt::format(
      "{} {} in {} needs {} but the GPU has {} free; choose a smaller size", name_of(problem.op),
      to_text(problem.shape), name_of(*problem.dtype), to_text(needed), to_text(free)));
}

std::function<Verification(const Launch&)> verifier(const Array& output, cudaStream_t stream,
                                                    Check check) {
  return [output, stream, check = std::move(check)](const Launch& launch) {
    poison(output, stream);
    launch();
    return check();
  };
}

void add_cublas(Race& race, const Problem& problem, const RaceContext& context,
                Race::Candidate like,
                const std::function<std::vector<Variant>(const Cublas&)>& routes) {
  if (!context.cublas) {
    race.notes.push_back(fmt::format("cuBLAS is left out: {}.", context.why_no_cublas));
    return;
  }
  like.impl = impl::cublas;
  like.variants = routes(*context.cublas);
  if (like.variants.empty()) {
    race.notes.push_back(fmt::format("cuBLAS is left out where it has no {} in {}.",
                                     name_of(problem.op), name_of(*problem.dtype)));
    return;
  }
  race.candidates.push_back(std::move(like));
}

}  // namespace headroom::cuda
