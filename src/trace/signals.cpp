#include "trace/signals.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>

namespace headroom::trace {
namespace {

constexpr std::array stopping_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::array other_signals{SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

/// `timeout`, systemd and Slurm signal the processes one after another, within this time.
constexpr timespec time_to_reach_all{0, 100'000'000};
/// An older signal was for the children alone, as that of `pkill -P` is.
constexpr std::chrono::seconds witness_memory{2};

/// 0 if none waits.
int next_signal(int waiting) {
  signalfd_siginfo info{};
  return read(waiting, &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

/// Takes the signal if it is waiting, or comes within `time`.
void take_signal(int signal, const timespec& time) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  sigtimedwait(&one, nullptr, &time);
}

/// Answers each signal's number with whether it has just had that signal.
int be_witness(int parent, int waiting) {
  // `pkill headroom` must miss this process, as it misses the program. The program's words stay.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, '-', std::strlen(program_invocation_name));

  std::map<int, std::chrono::steady_clock::time_point> received;
  for (std::array watched{pollfd{parent, POLLIN, 0}, pollfd{waiting, POLLIN, 0}};;) {
    poll(watched.data(), watched.size(), -1);
    int asked = 0;
    if (recv(parent, &asked, sizeof asked, MSG_DONTWAIT) == 0) return 0;
    const auto now = std::chrono::steady_clock::now();
    while (const int signal = next_signal(waiting)) received[signal] = now;
    if (asked == 0) continue;
    const auto last = received.extract(asked);
    const bool answer = last && now - last.mapped() < witness_memory;
    send(parent, &answer, sizeof answer, MSG_NOSIGNAL);
  }
}

/// As `nohup` ignores SIGHUP. Such a signal still comes here, since it is blocked.
bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

SignalRelay::SignalRelay() {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : stopping_signals) sigaddset(&held, signal);
  for (const int signal : other_signals) sigaddset(&held, signal);
  waiting_.reset(checked_call(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK), "wait for signals"));
  const struct sigaction by_default{};  // If it were ignored, the exit status would be lost.
  sigaction(SIGCHLD, &by_default, &previous_child_action_);
  sigprocmask(SIG_BLOCK, &held, &previous_mask_);
}

void SignalRelay::release() const {
  sigaction(SIGCHLD, &previous_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void SignalRelay::start_witness() {
  witness_.emplace([&](int parent) { return be_witness(parent, descriptor()); });
}

bool SignalRelay::has_reached(pid_t program, int signal) const {
  take_signal(SIGCHLD, time_to_reach_all);  // A wait that the program's end cuts short.
  kill(witness_->id(), SIGCONT);
  bool had_it = false;
  send(witness_->socket(), &signal, sizeof signal, MSG_NOSIGNAL);
  recv(witness_->socket(), &had_it, sizeof had_it, 0);
  if (had_it) take_signal(signal, {});  // `timeout` signals this process, and then its group.
  return had_it && getpgid(program) == getpgrp();
}

bool SignalRelay::pass_on(Child& program) {
  bool stops = false;
  while (const int signal = next_signal(descriptor())) {
    stops |= std::ranges::count(stopping_signals, signal) > 0 && !is_ignored(signal);
    if (signal == SIGCHLD || program.has_ended()) continue;
    if (!has_reached(program.id(), signal)) kill(program.id(), signal);
  }
  return stops;
}

void end_by_signal(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  constexpr int shell_offset = 128;  // Only if the signal is blocked.
  _exit(shell_offset + signal);
}

}  // namespace headroom::trace
