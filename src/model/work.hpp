#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "headroom/device.hpp"
#include "headroom/problem.hpp"
#include "headroom/run.hpp"

namespace headroom {

/// How many sizes the op's shape has. A permute's may have from 1 to `max_axes`.
constexpr std::size_t rank_of(Op op) {
  if (op == Op::attention || op == Op::causal_attention) return 4;
  if (op == Op::conv) return 6;
  return op == Op::gemm || op == Op::fma ? 3 : 2;
}

/// Whether its arithmetic is products of matrices, which tensor cores can do.
constexpr bool multiplies_matrices(Op op) { return op == Op::gemm || rank_of(op) > 3; }

constexpr bool only_moves_bytes(Op op) {
  return op == Op::transpose || op == Op::copy || op == Op::permute || op == Op::softmax ||
         op == Op::norm;
}

/// A key that is equal for the problems of one sweep.
inline auto all_but_shape(const Problem& p) {
  return std::tie(p.op, p.dtype, p.accumulate, p.layout, p.fill, p.batch, p.weight_dtype,
                  p.output_dtype, p.order);
}

/// Throws InputError, with an example, unless the shape has as many sizes as the op needs.
void require_rank(Op op, const Shape& shape);

/// The same, and a permute's order must name each axis once.
void require_well_formed(const Problem& problem);

/// The work of a problem's whole batch, with beta = 0. Absent for a custom op, or while the type or
/// shape is unknown. Throws InputError unless the problem is well formed.
std::optional<Work> work_of(const Problem& problem);

/// Whether every matrix has a known row stride that is a multiple of `bytes`.
bool has_strides_aligned_to(const Problem& problem, int bytes);

/// How `work_of` gets its counts: "2 x 64 x 64", "4 x (64 x 64 + 64 + 64)". It must have some.
std::string flops_formula(const Problem& problem);
std::string bytes_formula(const Problem& problem);

/// The unit whose roof bounds the problem's arithmetic: a GEMM's is a tensor unit where the device
/// may have one for its type. Absent for ops that only move bytes, and for types with no known
/// unit.
std::optional<MathUnit> math_unit_of(const Problem& problem, const DeviceRecord& device);

std::optional<MathUnit> math_unit_of(const Result& row, const DeviceRecord& device);

}  // namespace headroom
