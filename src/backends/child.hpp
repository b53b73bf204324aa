#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "headroom/error.hpp"

namespace headroom {

/// Returns the result of a system call, or throws an UnavailableError that says why it failed.
int checked_call(int result, const char* action);

/// Closes a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  int get() const { return number_; }
  void reset(int number);

 private:
  int number_;
};

struct CannotRun : UnavailableError {
  CannotRun(const std::string& program, int error_number);

  int reason;  ///< As `errno` gave it.
};

/// A child process. It is killed if this object, or the thread that made it, ends first.
class Child {
 public:
  /// Forks. `work` gets its end of a socket to the parent, and returns the exit status. The copy
  /// runs no destructors and no exit handlers.
  explicit Child(const std::function<int(int socket)>& work);
  /// Runs a program from the PATH, after calling `once_forked` in this process and then `prepare`
  /// in the new one. Throws CannotRun.
  Child(
      std::vector<std::string> command, const std::function<void()>& prepare,
      const std::function<void()>& once_forked = [] {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t id() const { return id_; }
  int socket() const { return socket_.get(); }

  bool has_ended();
  /// The status, as `waitpid` gives it.
  int wait();

 private:
  void start(const std::function<int(int socket)>& work);
  bool reap(int options);

  pid_t id_ = 0;
  Descriptor socket_;
  std::optional<int> status_;
};

}  // namespace headroom
