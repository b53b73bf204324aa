#include "trace/gemm_log.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

// A message looks like this, with every attribute that has its default value left out:
//
//   A=0X7F.. Adesc=[type=R_16F rows=768 cols=50257 ld=768] B=.. Bdesc=[..] C=.. Cdesc=[..] D=..
//   Ddesc=[..] computeDesc=[computeType=COMPUTE_32F transa=OP_T] algo=[algoId=24 ..] ..
namespace headroom::trace {
namespace {

constexpr auto absent = std::string_view::npos;
constexpr std::uint64_t widest_load = 16;

/// What follows `key`, which ends in "=": a word, or all that is in brackets.
std::string_view value_of(std::string_view text, std::string_view key) {
  std::size_t at = text.find(key);
  while (at != absent && at > 0 && text[at - 1] != ' ') at = text.find(key, at + 1);
  if (at == absent) return {};
  text.remove_prefix(at + key.size());
  if (!text.starts_with('[')) return text.substr(0, text.find(' '));
  return text.substr(1, text.find(']') - 1);
}

template <class Number>
Number number_in(std::string_view text, Number otherwise = 0, int base = 10) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise, base);
  return otherwise;
}

TypeName type_name(std::string_view text) {
  TypeName name{};
  text.copy(name.data(), name.size() - 1);
  return name;
}

/// A matrix as it is stored: `lines` runs of `length` elements.
struct Matrix {
  std::string_view type;
  std::int64_t length;
  std::int64_t lines;
  std::int64_t batch;
  bool is_row_major;
  bool is_shared;
  std::uint64_t address;
  std::uint64_t stride_bytes;  ///< Its strides ORed together, which keeps their common alignment.
};

std::optional<Matrix> matrix_in(std::string_view address, std::string_view layout) {
  const auto number = [&](std::string_view key, std::int64_t otherwise = 0) {
    return number_in(value_of(layout, key), otherwise);
  };
  const bool is_row_major = value_of(layout, "order=") == "ORDER_ROW";
  std::pair sizes{number("rows="), number("cols=")};
  if (is_row_major) std::swap(sizes.first, sizes.second);
  const std::string_view type = value_of(layout, "type=");
  const std::int64_t batch = number("batchCount=", 1);
  if (sizes.first < 1 || sizes.second < 1 || batch < 1 || bits_of(type) == 0) return std::nullopt;

  const std::int64_t batch_stride = batch > 1 ? number("stridedBatchOffset=") : 0;
  const bool has_pointer_array = layout.find("POINTER_ARRAY") != absent;
  // A vector is one run, whichever way it lies.
  const bool is_vector = sizes.second == 1 || (sizes.first == 1 && number("ld=") == 1);
  const auto strides = static_cast<std::uint64_t>((is_vector ? 0 : number("ld=")) | batch_stride);
  address.remove_prefix(std::min<std::size_t>(2, address.size()));
  return Matrix{
      .type = type,
      .length = sizes.first,
      .lines = sizes.second,
      .batch = batch,
      .is_row_major = is_row_major,
      .is_shared = batch_stride == 0 && !has_pointer_array,
      .address = has_pointer_array ? 0 : number_in<std::uint64_t>(address, 0, 16),
      .stride_bytes = (strides & (~strides + 1)) * static_cast<unsigned>(bits_of(type)) / 8};
}

MatrixBytes extent_of(const Matrix& matrix) {
  const double elements = static_cast<double>(matrix.length) * static_cast<double>(matrix.lines) *
                          static_cast<double>(matrix.is_shared ? 1 : matrix.batch);
  return {matrix.address, elements * bits_of(matrix.type) / 8};
}

std::uint8_t alignment_of(std::uint64_t bytes) {
  bytes |= widest_load;
  return static_cast<std::uint8_t>(bytes & (~bytes + 1));
}

}  // namespace

int bits_of(std::string_view type) {
  if (type.size() < 3) return 0;
  return number_in<std::uint8_t>(type.substr(2)) * (type[0] == 'C' ? 2 : 1);
}

std::optional<Gemm> parse_gemm_log(std::string_view message) {
  auto a = matrix_in(value_of(message, "A="), value_of(message, "Adesc="));
  auto b = matrix_in(value_of(message, "B="), value_of(message, "Bdesc="));
  const auto d = matrix_in(value_of(message, "D="), value_of(message, "Ddesc="));
  const std::string_view operation = value_of(message, "computeDesc=");
  if (!a || !b || !d || operation.empty()) return std::nullopt;

  // An operand that lies the other way from the output is in effect transposed once more.
  const auto is_transposed = [&](const Matrix& operand, std::string_view key) {
    const std::string_view op = value_of(operation, key);
    return (op == "OP_T" || op == "OP_C") != (operand.is_row_major != d->is_row_major);
  };
  bool a_transposed = is_transposed(*a, "transa=");
  bool b_transposed = is_transposed(*b, "transb=");
  // A column-major A B is, in the same bytes, a row-major B A.
  if (!d->is_row_major) {
    std::swap(a, b);
    std::swap(a_transposed, b_transposed);
  }
  const auto [m, k] =
      a_transposed ? std::pair{a->length, a->lines} : std::pair{a->lines, a->length};
  const auto b_sizes =
      b_transposed ? std::pair{b->length, b->lines} : std::pair{b->lines, b->length};
  if (m != d->lines || b_sizes != std::pair{k, d->length}) return std::nullopt;

  constexpr std::string_view prefix = "COMPUTE_";
  const std::string_view compute = value_of(operation, "computeType=");
  const std::hash<std::string_view> hash;
  return Gemm{.m = m,
              .n = d->length,
              .k = k,
              .batch = d->batch,
              .input = type_name(a->type),
              .output = type_name(d->type),
              .compute = type_name(compute.substr(std::min(prefix.size(), compute.size()))),
              .variant = hash(value_of(message, "algo=")) ^ hash(value_of(operation, "epilogue=")),
              .a_transposed = a_transposed,
              .b_transposed = b_transposed,
              .shares_a = a->is_shared,
              .shares_b = b->is_shared,
              .stride_alignment = alignment_of(a->stride_bytes | b->stride_bytes | d->stride_bytes),
              .address_alignment = alignment_of(a->address | b->address | d->address),
              .matrices = {extent_of(*a), extent_of(*b), extent_of(*d)}};
}

}  // namespace headroom::trace
