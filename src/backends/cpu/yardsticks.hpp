#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "measure/device.hpp"

// Plain reads, writes and copies, each in the several forms that are fastest on some processor.
// They are both the memory probes and what GEMV and transpose are judged against. Buffers start on
// a cache line and may have any size.
namespace headroom::cpu {

/// Each thread reads its share `passes` times.
Launch read_launch(const Buffer& source, int threads, int streams, std::int64_t passes = 1);

std::vector<Variant> read_variants(const Buffer& source);
std::vector<Variant> write_variants(const Buffer& target);
/// `memcpy` is one of them, so that the copy is never slower than it.
std::vector<Variant> copy_variants(const Buffer& target, const Buffer& source);

/// The rows that stand beside a kernel which does `work`. The read's source holds all its bytes.
inline Race::Candidate read_yardstick(const Buffer& source, const Work& work) {
  return {impl::read, {.read = work.bytes()}, read_variants(source)};
}
inline Race::Candidate copy_yardstick(const Buffer& target, const Buffer& source,
                                      const Work& work) {
  return {impl::copy, work, copy_variants(target, source)};
}

}  // namespace headroom::cpu
