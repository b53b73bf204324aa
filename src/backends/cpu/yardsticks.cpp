#include "backends/cpu/yardsticks.hpp"

#include <fmt/core.h>

#include <cstring>

#include "backends/cpu/loops.hpp"
#include "kernels/cpu_threads.hpp"

namespace headroom::cpu {
namespace {

std::int64_t whole_blocks(std::int64_t bytes) { return bytes - bytes % loop_block_bytes; }

/// Calls `task(offset, bytes)` on each thread, for equal shares of the whole blocks.
template <class Task>
void share_blocks(std::int64_t bytes, int threads, const Task& task) {
  const std::int64_t blocks = bytes / loop_block_bytes;
  kernels::parallel_for(threads, threads, [&](std::int64_t thread) {
    const std::int64_t first = blocks * thread / threads;
    task(first * loop_block_bytes, (blocks * (thread + 1) / threads - first) * loop_block_bytes);
  });
}

/// Where waking threads is a large part of the time, one thread may be faster.
std::vector<int> thread_counts(std::int64_t bytes) {
  const int threads = kernels::threads_for(bytes);
  return threads > 1 && bytes <= 1 << 20 ? std::vector{threads, 1} : std::vector{threads};
}

template <class Write>
Launch write_launch(const Buffer& target, Write write) {
  return [=] {
    const std::int64_t whole = whole_blocks(target.bytes());
    share_blocks(whole, kernels::threads_for(whole), [&](std::int64_t offset, std::int64_t bytes) {
      write(target.data() + offset, bytes);
    });
    std::memset(target.data() + whole, 1, target.bytes() - whole);
  };
}

template <class Copy>
Launch copy_launch(const Buffer& target, const Buffer& source, int threads, Copy copy) {
  return [=] {
    const std::int64_t whole = whole_blocks(source.bytes());
    share_blocks(whole, threads, [&](std::int64_t offset, std::int64_t bytes) {
      copy(target.data() + offset, source.data() + offset, bytes);
    });
    std::memcpy(target.data() + whole, source.data() + whole, source.bytes() - whole);
  };
}

}  // namespace

Launch read_launch(const Buffer& source, int threads, int streams, std::int64_t passes) {
  return [=] {
    const std::int64_t whole = whole_blocks(source.bytes());
    share_blocks(whole, threads, [&](std::int64_t offset, std::int64_t bytes) {
      read_loop(source.data() + offset, bytes, streams, passes);
    });
    for (std::int64_t i = whole; i < source.bytes(); i += kernels::cache_line_bytes) {
      [[maybe_unused]] const std::byte touched = source.data<volatile std::byte>()[i];
    }
  };
}

std::vector<Variant> read_variants(const Buffer& source) {
  std::vector<Variant> variants;
  for (const int threads : thread_counts(source.bytes())) {
    for (const int streams : {1, 2, 4, 8}) {
      variants.push_back({fmt::format("read threads={} streams={}", threads, streams),
                          read_launch(source, threads, streams)});
    }
  }
  return variants;
}

std::vector<Variant> write_variants(const Buffer& target) {
  std::vector<Variant> variants;
  for (const Stores stores : {Stores::streamed, Stores::cached}) {
    variants.push_back({fmt::format("write stores={}", name_of(stores)),
                        write_launch(target, [=](std::byte* to, std::int64_t bytes) {
                          write_loop(to, bytes, stores);
                        })});
  }
  variants.push_back({"memset", write_launch(target, [](std::byte* to, std::int64_t bytes) {
                        std::memset(to, 1, bytes);
                      })});
  return variants;
}

std::vector<Variant> copy_variants(const Buffer& target, const Buffer& source) {
  constexpr std::pair<Stores, int> forms[] = {
      {Stores::streamed, 1}, {Stores::streamed, 2}, {Stores::streamed, 4}, {Stores::cached, 1}};
  std::vector<Variant> variants;
  for (const int threads : thread_counts(source.bytes())) {
    for (const auto& form : forms) {
      const auto copy = [form](std::byte* to, const std::byte* from, std::int64_t bytes) {
        copy_loop(to, from, bytes, form.second, form.first);
      };
      variants.push_back({fmt::format("copy threads={} streams={} stores={}", threads, form.second,
                                      name_of(form.first)),
                          copy_launch(target, source, threads, copy)});
    }
    variants.push_back({fmt::format("memcpy threads={}", threads),
                        copy_launch(target, source, threads, std::memcpy)});
  }
  return variants;
}

}  // namespace headroom::cpu
