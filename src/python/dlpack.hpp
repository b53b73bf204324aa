#pragma once

#include <cstdint>

// The part of DLPack's ABI that a reader needs, as of its version 1. Debian's header predates that.
namespace headroom::dlpack {

enum class DeviceType : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(Type, Type) = default;
};

inline constexpr Type f16{2, 16, 1};
inline constexpr Type bf16{4, 16, 1};
inline constexpr Type f32{2, 32, 1};
inline constexpr Type f64{2, 64, 1};

/// A capsule named "dltensor" points to one.
struct Tensor {
  void* data;
  DeviceType device_type;
  std::int32_t device_id;
  std::int32_t rank;
  Type type;
  const std::int64_t* sizes;
  const std::int64_t* strides;  ///< In elements. Null if there are no gaps.
  std::uint64_t byte_offset;
};

/// A capsule named "dltensor_versioned" points to one.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* owner;
  void (*release)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

}  // namespace headroom::dlpack
