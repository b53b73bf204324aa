#include "inject/flusher.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

namespace headroom::inject {
namespace {

using namespace std::chrono_literals;

// A flush takes about a millisecond.
constexpr auto flush_period = 50ms;
constexpr int periods_for_an_extra_flush = 4;
constexpr int most_extra_flushes = 8;

// The dying thread may hold a lock that the last flush needs.
constexpr auto patience_in_a_crash = 2s;
constexpr auto patience_at_exit = 30s;

constexpr std::array fatal_signals{SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGABRT,
                                   SIGINT,  SIGTERM, SIGQUIT, SIGHUP, SIGPIPE};

struct Flusher {
  std::function<void()> flush;
  pid_t process = getpid();
  sem_t ending{};
  std::atomic<bool> has_finished = false;
  std::atomic<int> extra_flushes = most_extra_flushes;
};
Flusher* flusher = nullptr;

bool is_asked_to_finish_soon() {
  const std::chrono::nanoseconds wake =
      std::chrono::steady_clock::now().time_since_epoch() + flush_period;
  const timespec until{wake / 1s, (wake % 1s).count()};
  return sem_clockwait(&flusher->ending, CLOCK_MONOTONIC, &until) == 0;
}

/// Safe in a signal handler.
void finish_within(std::chrono::milliseconds patience) {
  if (getpid() != flusher->process) return;
  sem_post(&flusher->ending);
  for (; !flusher->has_finished && patience > 0ms; --patience) std::this_thread::sleep_for(1ms);
}

void finish_and_die(int signal) {
  struct sigaction current{};
  sigaction(signal, nullptr, &current);
  // A later handler may call the one that it replaced, where it would not have called the default.
  // A fault that it passes on must still be fatal: to return would repeat it for ever.
  const bool is_fault =
      signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
  if (current.sa_handler != finish_and_die && !is_fault) return;
  finish_within(patience_in_a_crash);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void catch_fatal_signals() {
  for (const int signal : fatal_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = finish_and_die;
    action.sa_flags = SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void start_flushing(std::function<void()> flush, std::function<void()> finish) {
  flusher = new Flusher{std::move(flush)};
  sem_init(&flusher->ending, 0, 0);

  // The thread inherits this mask, and so takes none of the program's signals.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread([finish = std::move(finish)] {
    for (unsigned period = 1; !is_asked_to_finish_soon(); ++period) {
      flusher->flush();
      const bool is_due = period % periods_for_an_extra_flush == 0;
      if (is_due && flusher->extra_flushes < most_extra_flushes) ++flusher->extra_flushes;
    }
    finish();
    flusher->has_finished = true;
  }).detach();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);

  std::atexit([] { finish_within(patience_at_exit); });
  catch_fatal_signals();
}

bool is_forked_worker() {
  constexpr unsigned long forked_without_exec = 0x40;  // PF_FORKNOEXEC, in the ninth field.
  std::FILE* const file = std::fopen("/proc/self/stat", "re");
  if (file == nullptr) return false;
  std::array<char, 32> flags{};
  const int read = std::fscanf(file, "%*[^)]) %*s %*s %*s %*s %*s %*s %31s", flags.data());
  std::fclose(file);
  return read == 1 && (std::strtoul(flags.data(), nullptr, 10) & forked_without_exec) != 0;
}

void flush_if_affordable() {
  if (flusher->extra_flushes <= 0 || flusher->has_finished) return;
  --flusher->extra_flushes;
  flusher->flush();
}

}  // namespace headroom::inject
