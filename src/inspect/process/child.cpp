#include "inspect/process/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <utility>

#include "headroom/error.hpp"
#include "measure/interrupt.hpp"
#include "measure/sampler.hpp"

namespace headroom::inspect {
namespace {

using Kind = Ending::Kind;

// A packet is one of these, its text and a zero byte.
constexpr char message_packet = 'm';
constexpr char reason_packet = 'r';

void require(bool succeeded) {
  if (succeeded) return;
  throw UnavailableError(fmt::format("cannot start a process: {}", std::strerror(errno)));
}

void send_packet(int pipe, char kind, std::string_view text) {
  const std::string packet = kind + std::string(text) + '\0';
  for (std::string_view rest = packet; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(static_cast<int>(Kind::crashed));
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
}

/// `_exit` skips the parent's destructors and buffers, and CUDA's slow farewell.
[[noreturn]] void be_child(const std::function<void(const Parent&)>& work, int pipe, Pulse& pulse) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);  // The parent gets it too, and decides.
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  Kind kind = Kind::finished;
  try {
    work(Parent(pipe, pulse));
  } catch (const std::exception& error) {
    kind = dynamic_cast<const InputError*>(&error) ? Kind::bad_input : Kind::unavailable;
    send_packet(pipe, reason_packet, error.what());
  }
  _exit(static_cast<int>(kind));
}

/// Kills the child if it is left behind.
class Child {
 public:
  Child(pid_t id, int pipe) : id_(id), pipe_(pipe) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ != 0 && kill(id_, SIGKILL) == 0) wait();
    close(pipe_);
  }

  int wait() {
    int status = 0;
    for (const pid_t id = std::exchange(id_, 0); waitpid(id, &status, 0) < 0 && errno == EINTR;) {
    }
    return status;
  }

  /// Waits a moment for more. Returns false once the child has ended.
  bool read_into(std::string& text) const {
    constexpr int milliseconds = 50;
    pollfd watched{.fd = pipe_, .events = POLLIN, .revents = 0};
    // A process that the child has left behind may hold the pipe open.
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(id_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (const int ready = poll(&watched, 1, milliseconds); ready <= 0)
      return ready < 0 || ended.si_pid == 0;
    std::array<char, 1 << 16> chunk{};
    const ssize_t size = read(pipe_, chunk.data(), chunk.size());
    if (size > 0) text.append(chunk.data(), static_cast<std::size_t>(size));
    return size != 0;
  }

 private:
  pid_t id_;
  int pipe_;
};

}  // namespace

void Parent::send(std::string_view message) const { send_packet(pipe_, message_packet, message); }

void Parent::begin(std::size_t step, Seconds allowed) const {
  pulse_.deadline = (WallClock::steady().now() + allowed).value;
  pulse_.step = step;
}

Ending run_in_child(const std::function<void(const Parent&)>& work,
                    const std::function<void(std::string_view)>& receive) {
  throw_if_interrupted();
  void* const page =
      mmap(nullptr, sizeof(Pulse), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(page != MAP_FAILED);
  const std::shared_ptr<Pulse> pulse(new (page) Pulse, [](Pulse* p) { munmap(p, sizeof(Pulse)); });
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  const pid_t id = fork();
  require(id >= 0);
  if (id == 0) be_child(work, ends[1], *pulse);
  close(ends[1]);

  Child child(id, ends[0]);
  std::string reason;
  for (std::string pending; child.read_into(pending);) {
    for (std::size_t end = 0; (end = pending.find('\0')) != std::string::npos;) {
      const std::string_view text = std::string_view(pending).substr(1, end - 1);
      if (pending.front() == message_packet) receive(text);
      if (pending.front() == reason_packet) reason = text;
      pending.erase(0, end + 1);
    }
    throw_if_interrupted();
    if (pulse->deadline > 0 && WallClock::steady().now().value > pulse->deadline) {
      return {Kind::timed_out, pulse->step};
    }
  }
  const int status = child.wait();
  if (WIFSIGNALED(status)) return {Kind::crashed, pulse->step, strsignal(WTERMSIG(status))};
  return {static_cast<Kind>(std::min(WEXITSTATUS(status), static_cast<int>(Kind::crashed))),
          pulse->step, reason};
}

}  // namespace headroom::inspect
