#include "backends/cpu/openblas.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

#include "backends/cpu/host.hpp"
#include "backends/cpu/loops.hpp"

namespace headroom::cpu {
namespace {

// CBLAS's enumerators.
constexpr int row_major = 101;
constexpr int as_stored = 111;
constexpr int transposed = 112;

/// OpenBLAS reads its settings as it loads. The user's own take precedence.
SharedLibrary load_with_best_settings() {
  // On a processor newer than itself it falls back to SSE3 kernels, several times slower.
#ifdef __x86_64__
  const std::string target = simd_target();
  if (target == "AVX3") setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
  if (target == "AVX2") setenv("OPENBLAS_CORETYPE", __builtin_cpu_is("amd") ? "Zen" : "Haswell", 0);
#endif
  // Idle threads spin for 2^21 cycles, about a millisecond: across back-to-back calls, but not
  // into the next candidate's turn.
  setenv("OPENBLAS_THREAD_TIMEOUT", "21", 0);
  return {{"libopenblas.so.0", "libopenblas.so"}, "install libopenblas0"};
}

template <class T, class Function>
Function* routine(const SharedLibrary& library, const char* name) {
  const char type = std::is_same_v<T, float> ? 's' : 'd';
  return library.function<Function>(fmt::format("cblas_{}{}", type, name).c_str());
}

int narrow(std::int64_t size) { return static_cast<int>(size); }

template <class T>
int form_of(Operand<T> operand) {
  return operand.is_transposed ? transposed : as_stored;
}

}  // namespace

OpenBlas::OpenBlas() : library_(load_with_best_settings()) {
  library_.function<void(int)>("openblas_set_num_threads")(omp_get_max_threads());
}

const OpenBlas& OpenBlas::instance() {
  static const OpenBlas loaded = [] {
    const OnAllAllowedCpus unpinned;
    return OpenBlas();
  }();
  return loaded;
}

std::string OpenBlas::description() const {
  const std::string config = library_.function<const char*()>("openblas_get_config")();
  const std::size_t version_end = config.find(' ', config.find(' ') + 1);
  return fmt::format("{} {}", config.substr(0, version_end),
                     library_.function<const char*()>("openblas_get_corename")());
}

template <class T>
Launch OpenBlas::gemv(Operand<T> a, const T* x, T* y, const Owner& owner) const {
  auto* call = routine<T, void(int, int, int, int, T, const T*, int, const T*, int, T, T*, int)>(
      library_, "gemv");
  return OpenBlasLaunch{[=, kept = owner] {
    call(row_major, form_of(a), narrow(a.stored.rows), narrow(a.stored.cols), 1, a.stored.data,
         narrow(a.stored.stride), x, 1, 0, y, 1);
  }};
}

template <class T>
Launch OpenBlas::transpose(MatrixView<const T> input, MatrixView<T> output,
                           const Owner& owner) const {
  auto* call =
      routine<T, void(int, int, int, int, T, const T*, int, T*, int)>(library_, "omatcopy");
  return OpenBlasLaunch{[=, kept = owner] {
    call(row_major, transposed, narrow(input.rows), narrow(input.cols), 1, input.data,
         narrow(input.stride), output.data, narrow(output.stride));
  }};
}

template <class T>
Launch OpenBlas::gemm(Operand<T> a, Operand<T> b, MatrixView<T> c, const Owner& owner) const {
  auto* call =
      routine<T, void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int)>(
          library_, "gemm");
  return OpenBlasLaunch{[=, kept = owner] {
    call(row_major, form_of(a), form_of(b), narrow(c.rows), narrow(c.cols), narrow(a.cols()), 1,
         a.stored.data, narrow(a.stored.stride), b.stored.data, narrow(b.stored.stride), 0, c.data,
         narrow(c.stride));
  }};
}

void OpenBlas::wake_threads() const {
  constexpr int length = 16384;  // It shares an axpy of over 10000 elements among its threads.
  static std::vector<float> x(length);
  static std::vector<float> y(length);
  routine<float, void(int, float, const float*, int, float*, int)>(library_, "axpy")(
      length, 1, x.data(), 1, y.data(), 1);
}

void OpenBlas::wait_for_threads_to_sleep() {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

template Launch OpenBlas::gemv(Operand<float>, const float*, float*, const Owner&) const;
template Launch OpenBlas::gemv(Operand<double>, const double*, double*, const Owner&) const;
template Launch OpenBlas::transpose(MatrixView<const float>, MatrixView<float>, const Owner&) const;
template Launch OpenBlas::transpose(MatrixView<const double>, MatrixView<double>,
                                    const Owner&) const;
template Launch OpenBlas::gemm(Operand<float>, Operand<float>, MatrixView<float>,
                               const Owner&) const;
template Launch OpenBlas::gemm(Operand<double>, Operand<double>, MatrixView<double>,
                               const Owner&) const;

}  // namespace headroom::cpu
