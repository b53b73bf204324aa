#pragma once

// With this, a launch line is C++, once each `float[n]` is written as `Buffer<float>(n)`. It lets
// Nsight Compute profile a kernel that plain nvcc compiled, on data that Headroom did not make.
#include <algorithm>
#include <functional>
#include <random>
#include <type_traits>
#include <vector>

using Contents = std::function<double(long)>;

inline std::mt19937_64 engine;
inline const Contents zeros = [](long) { return 0.0; };

inline Contents sequence(long first, long step) {
  return [=](long i) { return static_cast<double>(first + i * step); };
}

inline Contents integers(long low, long end) {
  return [=](long) { return static_cast<double>(low + static_cast<long>(engine() % (end - low))); };
}

template <class T>
auto component_of(T value) {
  if constexpr (requires { value.x + value.y; }) {
    return value.x;
  } else {
    return value;
  }
}

template <class T>
class Buffer {
 public:
  explicit Buffer(long count) : numbers_(count * static_cast<long>(sizeof(T) / sizeof(Number))) {
    cudaMalloc(&data_, count * sizeof(T));
    *this = std::is_integral_v<Number> ? integers(0, 100) : [](long) {
      return static_cast<double>(engine()) * 0x1p-63 - 1;
    };
  }

  Buffer& operator=(const Contents& contents) {
    std::vector<Number> host(numbers_);
    for (long i = 0; i < numbers_; ++i) host[i] = static_cast<Number>(contents(i));
    cudaMemcpy(data_, host.data(), numbers_ * sizeof(Number), cudaMemcpyHostToDevice);
    return *this;
  }

  operator T*() const { return data_; }

 private:
  using Number = decltype(component_of(T{}));

  long numbers_;
  T* data_ = nullptr;
};
