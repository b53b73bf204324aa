#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

// One thread's part of each probe and yardstick, on the best SIMD target that the processor has.
namespace headroom::cpu {

std::string simd_target();

/// The memory loops move whole blocks of this size, at addresses aligned to a cache line.
inline constexpr std::int64_t loop_block_bytes = 512;

enum class Stores { cached, streamed };
constexpr auto spellings(Stores) { return std::array{"cached", "streamed"}; }

/// Reads the bytes `passes` times, as 1, 2, 4 or 8 sequential streams. Returns the exclusive or of
/// all the words read.
std::uint64_t read_loop(const std::byte* from, std::int64_t bytes, int streams,
                        std::int64_t passes);
void write_loop(std::byte* to, std::int64_t bytes, Stores stores);
/// Copies as 1, 2, 4 or 8 sequential streams.
void copy_loop(std::byte* to, const std::byte* from, std::int64_t bytes, int streams,
               Stores stores);

/// One step is v = v * fma_factor + fma_addend. It never overflows or reaches a denormal, and it
/// forgets slowly enough that a missed step shows in the result.
inline constexpr double fma_factor = -(1 - 0x1p-10);
inline constexpr double fma_addend = 0.25;

/// Takes `steps` steps from each element. A chain is a vector of neighbours, and `chains` of them
/// are in flight at once. The output starts on a cache line.
struct FmaLoop {
  std::int64_t chains = 1;
  std::int64_t steps = 0;
  Stores stores = Stores::cached;
};
void fma_loop(std::span<const float> input, float* output, const FmaLoop& loop);
void fma_loop(std::span<const double> input, double* output, const FmaLoop& loop);

/// The most chains that `fma_loop` keeps in flight. With the two constants they fit 16 registers.
inline constexpr int most_chains_in_flight = 12;

}  // namespace headroom::cpu
