#include "trace/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <list>

#include "backends/cpu/host.hpp"
#include "headroom/error.hpp"
#include "model/text.hpp"

namespace headroom::trace {
namespace {

constexpr std::array stopping_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::array other_signals{SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

int checked(int result, const char* action) {
  if (result >= 0) return result;
  throw UnavailableError(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

/// While one exists, signals wait in a descriptor and end nothing.
class HeldSignals {
 public:
  HeldSignals() : descriptor_(checked(hold(), "wait for signals")) {}
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  int descriptor() const { return descriptor_.get(); }

  void release() const {
    sigaction(SIGCHLD, &previous_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
  }

 private:
  int hold() {
    const struct sigaction by_default{};  // If it were ignored, the exit status would be lost.
    sigaction(SIGCHLD, &by_default, &previous_child_action_);
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : stopping_signals) sigaddset(&held, signal);
    for (const int signal : other_signals) sigaddset(&held, signal);
    sigprocmask(SIG_BLOCK, &held, &previous_mask_);
    return signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
  }

  sigset_t previous_mask_{};
  struct sigaction previous_child_action_{};
  Descriptor descriptor_;
};

/// The program's processes connect to it. Its name is abstract, so it leaves no file behind.
class Listener {
 public:
  explicit Listener(Collector& collector)
      : socket_(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                        "open a socket")),
        collector_(collector) {
    const sockaddr unnamed{.sa_family = AF_UNIX, .sa_data = {}};  // Linux then picks a free name.
    checked(bind(socket_.get(), &unnamed, sizeof unnamed.sa_family), "name a socket");
    checked(listen(socket_.get(), SOMAXCONN), "listen on a socket");
  }

  std::string name() const {
    sockaddr_un address{};
    socklen_t size = sizeof address;
    checked(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size),
            "name a socket");
    return &address.sun_path[1];
  }

  /// Returns when there is something to receive, or to read from `other`.
  void wait(int other) const {
    std::vector<pollfd> watched{{other, POLLIN, 0}, {socket_.get(), POLLIN, 0}};
    for (const Peer& peer : peers_) watched.push_back({peer.socket.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), -1);
  }

  /// Takes what has been sent so far, and no more: a process may outlive the program.
  void receive() {
    for (int peer = 0; (peer = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
      if (is_this_user(peer)) {
        peers_.emplace_back(peer, collector_.open());
      } else {
        close(peer);
      }
    }
    peers_.remove_if([&](const Peer& peer) { return !receive_from(peer); });
  }

 private:
  struct Peer {
    Peer(int descriptor, std::size_t number) : socket(descriptor), process(number) {}

    Descriptor socket;
    std::size_t process;
  };

  static bool is_this_user(int peer) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    return credentials.uid == geteuid() || geteuid() == 0;  // Root's programs may drop privileges.
  }

  /// Whether it is still open.
  bool receive_from(const Peer& peer) {
    int waiting = 0;
    ioctl(peer.socket.get(), FIONREAD, &waiting);
    buffer_.resize(static_cast<std::size_t>(waiting) + 1);
    const ssize_t size = read(peer.socket.get(), buffer_.data(), buffer_.size());
    if (size > 0)
      collector_.receive(peer.process, {buffer_.data(), static_cast<std::size_t>(size)});
    if (size > 0 || (size < 0 && errno == EAGAIN)) return true;
    collector_.close(peer.process);
    return false;
  }

  Descriptor socket_;
  Collector& collector_;
  std::list<Peer> peers_;
  std::string buffer_;
};

std::uint64_t now() {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
}

const char* remedy_for_exec(const std::string& program, int reason) {
  const bool is_there = access(program.c_str(), F_OK) == 0;
  const bool is_path = contains(program, "/");
  if (is_there && reason == ENOENT && is_path) {
    return "its interpreter is missing, so check its #! line, which must not end in CRLF";
  }
  if (is_there && reason == EACCES) return "name an executable file, or its interpreter first";
  if (is_there && !is_path) return "put ./ before a file of this folder, or its interpreter";
  if (!is_there && contains(program, "=")) return "to set a variable, put env before it";
  if (!is_there && contains(program, " ")) return "give its words apart, or put sh -c before them";
  return "name a program on the PATH, or give its path";
}

pid_t start(std::vector<std::string> command, const std::map<std::string, std::string>& variables,
            const HeldSignals& signals) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};  // Carries errno back if the program cannot be run.
  checked(pipe2(ends.data(), O_CLOEXEC), "open a pipe");
  const Descriptor failures(ends[0]);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
    signals.release();
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    execvp(arguments.front(), arguments.data());
    const int reason = errno;
    _exit(write(ends[1], &reason, sizeof reason) > 0 ? 0 : 1);
  }
  close(ends[1]);
  int reason = 0;
  if (read(failures.get(), &reason, sizeof reason) <= 0) return child;
  waitpid(child, nullptr, 0);
  throw InputError(fmt::format("cannot run {}: {}; {}", in_quotes(command.front()),
                               std::strerror(reason), remedy_for_exec(command.front(), reason)));
}

/// As `nohup` ignores SIGHUP. Such a signal still comes here, since it is blocked.
bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

/// Returns whether one of them asks the program to stop.
bool pass_signals_on(const HeldSignals& signals, pid_t child) {
  bool stops = false;
  for (signalfd_siginfo info{}; read(signals.descriptor(), &info, sizeof info) > 0;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    // The terminal sends its keys' signals to the whole group, so the program has them already.
    const bool is_key = info.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    if (signal != SIGCHLD && !is_key && child != 0) kill(child, signal);
    stops |= std::ranges::count(stopping_signals, signal) > 0 && !is_ignored(signal);
  }
  return stops;
}

}  // namespace

Ending run_and_collect(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables, Collector& collector) {
  Listener listener(collector);
  std::map<std::string, std::string> added = variables;
  if (!added.empty()) added[socket_variable] = listener.name();
  const HeldSignals signals;
  // With OMP_PROC_BIND, OpenMP has pinned this thread to one core, which the program would inherit.
  const cpu::OnAllAllowedCpus unpinned;
  Ending ending{.began = now()};
  const pid_t child = start(command, added, signals);

  int status = 0;
  while (checked(waitpid(child, &status, WNOHANG), "wait for the program") == 0) {
    listener.wait(signals.descriptor());
    listener.receive();
    ending.was_asked_to_stop |= pass_signals_on(signals, child);
  }
  ending.ended = now();
  listener.receive();
  listener.receive();  // The end of a connection shows only once its data has been read.
  ending.was_asked_to_stop |= pass_signals_on(signals, 0);
  if (WIFEXITED(status)) ending.exit_status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) ending.signal = WTERMSIG(status);
  return ending;
}

void end_by_signal(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  constexpr int shell_offset = 128;  // Only if the signal is blocked.
  _exit(shell_offset + signal);
}

}  // namespace headroom::trace
