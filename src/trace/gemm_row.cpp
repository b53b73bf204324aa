#include "trace/gemm_row.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "model/work.hpp"

namespace headroom::trace {
namespace {

std::string_view text_of(const TypeName& name) {
  return {name.begin(), std::ranges::find(name, '\0')};
}

/// "R_16BF" is bf16, "R_8F_E4M3" is e4m3, and "C_32F" is complex f32.
std::optional<DType> type_named(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '_');
  if (parts.size() != 2) return from_name<DType>(lowercase(parts.back()));
  const std::string_view bits(parts[1].begin(), std::ranges::find_if_not(parts[1], is_digit));
  return from_name<DType>((parts[0] == "C" ? "complex " : "") +
                          lowercase(parts[1].substr(bits.size())).append(bits));
}

/// The type that the products are made in: cuBLAS may be allowed to round f32 first.
std::optional<DType> dtype_of(std::optional<DType> input, std::string_view compute) {
  if (contains(compute, "EMULATED") || contains(compute, "FAST_16")) return std::nullopt;
  return input == DType::f32 && contains(compute, "TF32") ? DType::tf32 : input;
}

std::optional<DType> accumulator_of(std::string_view compute) {
  if (compute.starts_with("16F")) return DType::f16;
  if (compute.starts_with("32F")) return DType::f32;
  if (compute.starts_with("64F")) return DType::f64;
  return std::nullopt;
}

}  // namespace

void describe_gemm(const Gemm& gemm, Result& row, Traced& traced) {
  const auto input = type_named(text_of(gemm.input));
  const auto output = type_named(text_of(gemm.output));
  traced.gemm = {.input = input,
                 .output = output,
                 .batch = static_cast<std::size_t>(gemm.batch),
                 .stride_alignment = gemm.stride_alignment,
                 .address_alignment = gemm.address_alignment};
  const Layout plain_a = gemm.b_transposed ? Layout::nt : Layout::nn;
  const Layout transposed_a = gemm.b_transposed ? Layout::tt : Layout::tn;
  row.impl = impl::cublas;
  row.problem = {.op = Op::gemm,
                 .dtype = input,
                 .accumulate = accumulator_of(text_of(gemm.compute)),
                 .layout = gemm.a_transposed ? transposed_a : plain_a,
                 .shape = {gemm.m, gemm.n, gemm.k},
                 .batch = gemm.batch,
                 .output_dtype = output == input ? std::nullopt : output};
  if (gemm.batch > 1 && (gemm.shares_a || gemm.shares_b)) {
    const Strides shared{.batch = 0};
    row.problem.strides = {
        gemm.shares_a ? shared : Strides{}, gemm.shares_b ? shared : Strides{}, {}};
  }
  if (const auto work = work_of(row.problem)) {
    row.flops = work->flops;
    row.bytes = work->bytes();
    row.written = work->written;
  }
  row.problem.dtype = dtype_of(input, text_of(gemm.compute));
}

}  // namespace headroom::trace
