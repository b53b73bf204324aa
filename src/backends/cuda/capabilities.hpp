#pragma once

// As GpuTraits::capability counts them.
namespace headroom::cuda {

inline constexpr int ampere_capability = 80;
inline constexpr int ada_capability = 89;
inline constexpr int hopper_capability = 90;

}  // namespace headroom::cuda
