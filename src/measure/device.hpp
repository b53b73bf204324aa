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
  std::optional<MathUnit> math_unit{};
};

struct Verification {
  bool passed = false;
  double error = 0;
};

/// The implementations of one problem, on the same data.
struct Race {
  /// A `headroom::Candidate`, or a kernel of Headroom's or a vendor's, bound to its data.
  struct Candidate {
    std::string impl{};
    Work work{};
    std::vector<Variant> variants{};
    /// Poisons the output, runs the launch and checks it against float64. Yardsticks have none.
    std::function<Verification(const Launch&)> verify{};
    /// Settings too many to try on every row; only the other-algorithm experiment asks for them.
    std::function<std::vector<Variant>()> other_algorithms{};
  };

  std::vector<Candidate> candidates{};
  std::vector<std::string> notes{};  ///< Who is absent, and why.
};

struct RaceOptions {
  bool force_mma_sync = false;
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

/// What one sample holds.
struct SampleBatch {
  std::int64_t launches = 1;  ///< Back to back.
  bool is_cold = false;       ///< The caches are first filled with other data.
  /// A GPU is held until the host has queued the batch, but no longer than this: a launch that
  /// waits for the GPU would otherwise never return.
  Seconds head_start{2e-3};
};

/// Times are for one launch of the batch.
struct Sample {
  Seconds seconds{};
  std::optional<Hertz> clock{};
  std::optional<Seconds> host{};  ///< On a GPU: the host's time to queue it.
  /// How long the host went on queueing after its head start, which is the most that the GPU can
  /// have waited for it.
  Seconds overrun{};
};

struct TracedKernel {
  std::string name{};
  LaunchShape launch{};
  Seconds all_kernels{};  ///< The time of this one and of the launch's others.
};

/// A desktop that is merely being drawn takes less of a device than this.
inline constexpr double noticeable_share = 0.2;

/// All that the measuring code asks of hardware. A device only produces samples.
class Device {
 public:
  virtual ~Device() = default;

  /// Name, identity and spec. The caller adds the host, the peaks and the ceilings.
  virtual DeviceRecord describe() const = 0;
  /// Circumstances that spoil measurements, such as another process on the GPU.
  virtual std::vector<std::string> warnings() = 0;
  /// Spins for some milliseconds, and gives the share of them in which other work had its place.
  virtual double share_taken_by_others() = 0;
  virtual Bytes free_memory() const = 0;

  virtual std::vector<Probe> probes() = 0;
  /// Throws InputError if the problem does not fit or has a type that the device cannot run.
  virtual Race prepare(const Problem& problem, const RaceOptions& options) = 0;
  /// Plain kernels that move as many bytes, on buffers of their own. The caller checks for room.
  virtual Race::Candidate yardstick(const Work& work) = 0;

  virtual Sample time(const Launch& launch, const SampleBatch& batch) = 0;

  /// The longest kernel that one launch runs, where the device can trace.
  virtual std::optional<TracedKernel> trace(const Launch& launch) = 0;
  virtual PowerState power_state() const = 0;

  /// The cudaStream_t that is timed. Null on the CPU.
  virtual void* stream() const { return nullptr; }
};

}  // namespace headroom
