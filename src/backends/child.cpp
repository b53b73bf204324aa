#include "backends/child.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "model/text.hpp"

namespace headroom {

int checked_call(int result, const char* action) {
  if (result >= 0) return result;
  throw UnavailableError(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

CannotRun::CannotRun(const std::string& program, int error_number)
    : UnavailableError(
          fmt::format("cannot run {}: {}", in_quotes(program), std::strerror(error_number))),
      reason(error_number) {}

Child::Child(const std::function<int(int)>& work) { start(work); }

Child::Child(std::vector<std::string> command, const std::function<void()>& prepare,
             const std::function<void()>& once_forked) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  // The socket closes as the program starts, or else carries the reason why it did not.
  start([&](int parent) {
    if (char go = 0; TEMP_FAILURE_RETRY(read(parent, &go, 1)) != 1) return 1;
    prepare();
    execvp(words.front(), words.data());
    const int reason = errno;
    return write(parent, &reason, sizeof reason) > 0 ? 0 : 1;
  });
  once_forked();
  send(socket(), "", 1, MSG_NOSIGNAL);
  int reason = 0;
  if (TEMP_FAILURE_RETRY(read(socket(), &reason, sizeof reason)) <= 0) return;
  wait();
  throw CannotRun(command.front(), reason);
}

Child::~Child() {
  if (!has_ended() && kill(id_, SIGKILL) == 0) wait();
}

void Child::start(const std::function<int(int)>& work) {
  std::array<int, 2> ends{};
  checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "open a socket");
  socket_.reset(ends[0]);
  const Descriptor other_end(ends[1]);
  id_ = checked_call(fork(), "start a process");
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  socket_.reset(-1);
  try {
    _exit(work(other_end.get()));
  } catch (...) {
    std::abort();  // To unwind would run the parent's code a second time.
  }
}

bool Child::reap(int options) {
  int status = 0;
  if (!status_ && TEMP_FAILURE_RETRY(waitpid(id_, &status, options)) != 0) status_ = status;
  return status_.has_value();
}

bool Child::has_ended() { return reap(WNOHANG); }

int Child::wait() {
  reap(0);
  return status_.value_or(0);
}

}  // namespace headroom
