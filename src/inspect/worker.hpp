#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "headroom/units.hpp"

namespace headroom::inspect {

/// What a child is doing, in memory that its parent can read when it has hung or died.
struct Pulse {
  std::atomic<std::size_t> step{0};
  std::atomic<double> deadline{0};  ///< On the steady clock; 0 is none.
};

/// A child's way to its parent.
class Parent {
 public:
  Parent(int socket, Pulse& pulse) : socket_(socket), pulse_(pulse) {}

  void send(std::string_view message) const;
  /// The child is killed if it begins nothing else in time.
  void begin(std::size_t step, Seconds allowed) const;

 private:
  int socket_;
  Pulse& pulse_;
};

struct Ending {
  enum class Kind { finished, bad_input, unavailable, timed_out, crashed };
  Kind kind = Kind::finished;
  std::size_t step = 0;  ///< The last that it began.
  std::string reason{};
};

/// Does `work` in a copy of this process, so that a kernel which hangs or ruins its context takes
/// only that with it. Its standard output is discarded. This process must have one thread, and must
/// not have opened a GPU. Throws Interrupted after a signal.
Ending run_in_child(const std::function<void(const Parent&)>& work,
                    const std::function<void(std::string_view)>& receive);

}  // namespace headroom::inspect
