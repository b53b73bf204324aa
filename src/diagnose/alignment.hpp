#pragma once

#include <optional>

#include "diagnose/evidence.hpp"

namespace headroom::diagnosis {

/// Rows of a matrix must start on this boundary for the widest loads, and for TMA.
inline constexpr int vector_bytes = 16;

/// Bit i is set if shape[i] is the length of a matrix's rows, and they are not whole vectors.
unsigned unaligned_sizes(const Evidence& row);

/// It has such sizes, or its trace shows a stride or an address that is not a whole vector.
bool is_misaligned(const Evidence& row);

/// The shape at which to time a misaligned row: its own, if the sizes are not at fault.
Shape aligned_shape(const Evidence& row);

/// The largest power of two, in bytes, that divides the length of some matrix's rows; else 0.
std::int64_t stride_alignment(const Evidence& row);

/// The nearest larger shape whose rows are whole vectors, and whole cache lines if long; or, if
/// they already are, whose rows do not all start in one cache set. Absent if there is no such
/// fault.
std::optional<Shape> padded_shape(const Evidence& row);

}  // namespace headroom::diagnosis
