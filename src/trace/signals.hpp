#pragma once

#include <csignal>
#include <optional>

#include "backends/child.hpp"

namespace headroom::trace {

/// Holds this process's signals while it exists, and sees that the program gets each of them once.
///
/// The program stays in this process group, so that the terminal and job control treat it as they
/// would without Headroom. A signal that was sent to the group has therefore reached it already,
/// and nothing in the signal says so. An idle second child tells the two cases apart: a signal that
/// it got too was not meant for this process alone.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() { release(); }

  /// Puts back the earlier handling. The program's process calls it before it starts.
  void release() const;
  /// Call it after the program is forked and before it runs, so that both get the same signals.
  void start_witness();

  /// Readable when a signal waits, or a child has ended.
  int descriptor() const { return waiting_.get(); }
  /// Takes the waiting signals. Returns whether one of them asks the program to stop.
  bool pass_on(Child& program);

 private:
  bool has_reached(pid_t program, int signal) const;

  sigset_t previous_mask_{};
  struct sigaction previous_child_action_{};
  Descriptor waiting_;
  std::optional<Child> witness_;
};

/// Ends this process as the signal would have, but with no core file beside the program's own.
[[noreturn]] void end_by_signal(int signal);

}  // namespace headroom::trace
