#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "inject/channel.hpp"
#include "inject/launches.hpp"

namespace headroom::inject {

/// Lends CUPTI its buffers, and sends on the records that come back in them.
class Recorder {
 public:
  static constexpr std::size_t buffer_bytes = std::size_t{1} << 18;

  Recorder(const Cupti& cupti, Launches& launches, Channel& channel)
      : cupti_(cupti), launches_(launches), channel_(channel) {}

  /// Null if too many are out. CUPTI then drops records, and counts them.
  std::uint8_t* lend();
  void take_back(std::uint8_t* buffer, std::size_t valid_bytes);

  /// Says what was lost, and goodbye.
  void finish();

 private:
  void add_kernel(const cupti::KernelRecord& record);
  void add_transfer(const cupti::TransferRecord& record);
  void add_device(const cupti::DeviceRecord& record);
  void add_overhead(const cupti::OverheadRecord& record);
  void add_dropped();

  const Cupti& cupti_;
  Launches& launches_;
  Channel& channel_;

  std::mutex buffers_mutex_;  ///< Apart from the other, so that a launch never waits for a send.
  std::vector<std::uint8_t*> free_buffers_;
  std::vector<std::uint8_t*> all_buffers_;

  std::mutex mutex_;
  std::map<std::string, std::uint32_t, std::less<>> symbols_;
  std::string unsent_;
  bool has_sent_gpu_ = false;
  std::uint64_t dropped_ = 0;
};

}  // namespace headroom::inject
