#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "headroom/run.hpp"

namespace headroom {

/// Does the work once: queues it on a GPU's stream, or runs it on the CPU. Owns its buffers.
using Launch = std::function<void()>;

/// One setting of an implementation. The sampler tries each briefly and times the fastest, which
/// gives rivals their best settings and keeps a yardstick a true ceiling.
struct Variant {
  std::string kernel{};
  Launch launch{};
  std::optional<Tiling> tiling{};
};

struct Verification {
  bool passed = false;
  double error = 0;
};

struct Contender {
  std::string impl{};
  Work work{};
  std::vector<Variant> variants{};
  /// Poisons the output, runs the launch and checks it against float64. Yardsticks have none.
  std::function<Verification(const Launch&)> verify{};
  /// Settings too many to try on every row; only the other-algorithm experiment asks for them.
  std::function<std::vector<Variant>()> other_algorithms{};
};

/// The implementations of one problem, on the same data.
struct Race {
  std::vector<Contender> contenders{};
  std::vector<std::string> notes{};  ///< Who is absent, and why.
};

struct RaceOptions {
  bool force_mma_sync = false;
  bool with_vendor = true;  ///< Without, cuBLAS or OpenBLAS is not even loaded.
};

/// A probe whose buffers exist.
struct ProbeKernels {
  /// In each launch: operations, bytes or dependent steps, as the probe's target counts them.
  double amount = 1;
  std::vector<Variant> variants{};
  std::optional<Bytes> working_set{};
};

/// A point of the curve of read bandwidth against working-set size.
struct ReadCurve {};

struct Probe {
  std::variant<MathUnit, DataPath, Delay, ReadCurve> target{};
  std::string condition{};  ///< See ProbeReading::condition.
  Timing timing = Timing::hot;
  std::function<ProbeKernels()> prepare{};  ///< Deferred, so that one probe holds memory at a time.
};

struct Sample {
  Seconds seconds{};  ///< For one launch.
  std::optional<Hertz> clock{};
};

struct TracedKernel {
  std::string name{};
  LaunchShape launch{};
};

/// All that the measuring code asks of hardware. A device only produces samples.
class Device {
 public:
  virtual ~Device() = default;

  /// Name, identity and spec. The caller adds the host, the peaks and the ceilings.
  virtual DeviceRecord describe() const = 0;
  /// Circumstances that spoil measurements, such as another process on the GPU.
  virtual std::vector<std::string> warnings() const = 0;
  virtual Bytes free_memory() const = 0;

  virtual std::vector<Probe> probes() = 0;
  /// Throws InputError if the problem does not fit or has a type that the device cannot run.
  virtual Race prepare(const Problem& problem, const RaceOptions& options) = 0;

  /// One launch, after the caches have been filled with other data.
  virtual Sample time_cold(const Launch& launch) = 0;
  /// The mean of `count` launches, back to back.
  virtual Sample time_back_to_back(const Launch& launch, std::int64_t count) = 0;

  /// The longest kernel that one launch runs, where the device can trace.
  virtual std::optional<TracedKernel> trace(const Launch& launch) = 0;
  virtual PowerState power_state() const = 0;

  /// The cudaStream_t that is timed. Null on the CPU.
  virtual void* stream() const { return nullptr; }
};

}  // namespace headroom
