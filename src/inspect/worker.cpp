#include "inspect/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <sstream>

#include "backends/child.hpp"
#include "measure/interrupt.hpp"
#include "measure/sampler.hpp"
#include "record/run_json.hpp"

namespace headroom::inspect {
namespace {

using Kind = Ending::Kind;

/// What a worker is doing, in memory that its parent can read when it has hung or died.
struct Heartbeat {
  std::atomic<std::size_t> candidate{0};
  std::atomic<Step> step{Step::own_work};
  std::atomic<double> deadline{0};  ///< On the steady clock; 0 is none.
};

// A packet is one of these, its text and a zero byte.
constexpr char run_packet = 'm';
constexpr char reason_packet = 'r';

void send_packet(int socket, char kind, std::string_view text) {
  const std::string packet = kind + std::string(text) + '\0';
  for (std::string_view rest = packet; !rest.empty();) {
    const ssize_t written = write(socket, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(static_cast<int>(Kind::crashed));
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
}

Kind do_work(const std::function<void(const Watch&, const SendRun&)>& work, int socket,
             Heartbeat& heartbeat) {
  const auto watch = [&](std::size_t candidate, Step step, Seconds allowed) {
    heartbeat.deadline = (WallClock::steady().now() + allowed).value;
    heartbeat.candidate = candidate;
    heartbeat.step = step;
  };
  const auto send = [&](const Run& run) {
    std::ostringstream json;
    write_json(json, run);
    send_packet(socket, run_packet, json.str());
  };
  std::signal(SIGINT, SIG_IGN);  // The parent gets it too, and decides.
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  try {
    work(watch, send);
    return Kind::finished;
  } catch (const std::exception& error) {
    send_packet(socket, reason_packet, error.what());
    return dynamic_cast<const InputError*>(&error) ? Kind::bad_input : Kind::unavailable;
  }
}

/// Waits a moment for more. Returns false once the child has ended.
bool read_from(Child& child, std::string& text) {
  constexpr int milliseconds = 50;
  // A process that the child has left behind may hold the socket open.
  const bool had_ended = child.has_ended();
  pollfd watched{.fd = child.socket(), .events = POLLIN, .revents = 0};
  if (const int ready = poll(&watched, 1, milliseconds); ready <= 0) return ready < 0 || !had_ended;
  std::array<char, 1 << 16> chunk{};
  const ssize_t size = read(child.socket(), chunk.data(), chunk.size());
  if (size > 0) text.append(chunk.data(), static_cast<std::size_t>(size));
  return size != 0;
}

}  // namespace

Ending run_in_worker(const std::function<void(const Watch&, const SendRun&)>& work,
                     const SendRun& receive) {
  throw_if_interrupted();
  void* const page =
      mmap(nullptr, sizeof(Heartbeat), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked_call(page == MAP_FAILED ? -1 : 0, "share memory with a process");
  const std::shared_ptr<Heartbeat> heartbeat(new (page) Heartbeat,
                                             [](Heartbeat* p) { munmap(p, sizeof(Heartbeat)); });
  Child child([&](int socket) { return static_cast<int>(do_work(work, socket, *heartbeat)); });
  std::string reason;
  for (std::string pending; read_from(child, pending);) {
    for (std::size_t end = 0; (end = pending.find('\0')) != std::string::npos;) {
      const std::string_view text = std::string_view(pending).substr(1, end - 1);
      if (pending.front() == run_packet) receive(run_from_json(text));
      if (pending.front() == reason_packet) reason = text;
      pending.erase(0, end + 1);
    }
    throw_if_interrupted();
    if (heartbeat->deadline > 0 && WallClock::steady().now().value > heartbeat->deadline) {
      return {Kind::timed_out, heartbeat->candidate, heartbeat->step};
    }
  }
  const int status = child.wait();
  if (WIFSIGNALED(status))
    return {Kind::crashed, heartbeat->candidate, heartbeat->step, strsignal(WTERMSIG(status))};
  return {static_cast<Kind>(std::min(WEXITSTATUS(status), static_cast<int>(Kind::crashed))),
          heartbeat->candidate, heartbeat->step, reason};
}

}  // namespace headroom::inspect
