#pragma once

#include <cstdint>

namespace headroom::kernels {

/// The value with which one call's blocks mark their partial sums as ready.
///
/// Clearing the workspace would cost a launch, so each call takes 64 random bits that nothing in it
/// can have foreseen. Readers reset the flags, so that a graph can be replayed.
std::uint64_t fresh_ready_flag();

}  // namespace headroom::kernels
