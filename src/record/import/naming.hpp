#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headroom/problem.hpp"

// What the names of benchmarks, parameters and columns say about the work.
namespace headroom::importing {

/// The runs of letters and digits, in lower case. "gb/s" and "µs" stay whole.
std::vector<std::string> name_words(std::string_view name);

/// The type that one word of a name or of prose gives. There, "int4" may be CUDA's vector, and
/// "int32" the type of an index or a sum.
std::optional<DType> dtype_among_words(const std::string& word);

/// `vocabulary` has a space before and after each of its words.
bool is_among(std::string_view vocabulary, const std::string& word);

/// The op and the type in a name like "cublasSgemm" or "BM_transpose<double>".
Problem problem_named(std::string_view name);

/// "memcpy_h2d", "BM_HostToDevice".
bool names_host_transfer(std::string_view name);

enum class SizeSlot { rows, cols, depth, area, whole };

/// "M" and "rows"; "N" and "cols"; "K"; "size", "shape" and "elements".
std::optional<SizeSlot> size_slot(std::string_view name);

/// Sizes that arrive by name, in any order.
class NamedSizes {
 public:
  /// `text` is a size or a shape. Throws InputError if it is neither.
  void set(SizeSlot slot, std::string_view text);

  /// Gives the problem these sizes, if there are any. With m, n and k a custom op becomes a GEMM.
  /// `given` has the sizes that they lack.
  void apply_to(Problem& problem, const Shape& given = {}) const;

 private:
  std::array<Shape, 5> slots_{};
};

/// "BM_gemm/64/64/k:32/real_time" without its sizes, which go to `sizes`, and its settings.
std::string benchmark_label(std::string_view name, NamedSizes& sizes);

}  // namespace headroom::importing
