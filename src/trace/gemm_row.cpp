#include "trace/gemm_row.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "trace/gemm_log.hpp"

namespace headroom::trace {
namespace {

std::string_view text_of(const TypeName& name) {
  return {name.begin(), std::ranges::find(name, '\0')};
}

/// "R_16BF" is "bf16", "R_8F_E4M3" is "e4m3", and "C_32F" is "complex f32".
std::string type_text(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '_');
  if (parts.size() != 2) return lowercase(parts.back());
  const std::string_view bits(parts[1].begin(), std::ranges::find_if_not(parts[1], is_digit));
  return (parts[0] == "C" ? "complex " : "") + lowercase(parts[1].substr(bits.size())).append(bits);
}

/// The type that the products are made in: cuBLAS may be allowed to round f32 first.
std::optional<DType> dtype_of(const std::string& input, std::string_view compute) {
  if (input == "i8") return DType::u8;
  if (contains(compute, "EMULATED") || contains(compute, "FAST_16")) return std::nullopt;
  if (input == "f32" && contains(compute, "TF32")) return DType::tf32;
  return from_name<DType>(input);
}

std::optional<DType> accumulator_of(std::string_view compute) {
  if (compute.starts_with("16F")) return DType::f16;
  if (compute.starts_with("32F")) return DType::f32;
  if (compute.starts_with("64F")) return DType::f64;
  return std::nullopt;
}

}  // namespace

void describe_gemm(const Gemm& gemm, Result& row, Traced& traced) {
  const std::string_view input = text_of(gemm.input);
  const std::string_view output = text_of(gemm.output);
  traced.gemm = {.input = type_text(input),
                 .output = type_text(output),
                 .batch = static_cast<std::size_t>(gemm.batch),
                 .stride_alignment = gemm.stride_alignment,
                 .address_alignment = gemm.address_alignment};
  const Layout plain_a = gemm.b_transposed ? Layout::nt : Layout::nn;
  const Layout transposed_a = gemm.b_transposed ? Layout::tt : Layout::tn;
  row.impl = impl::cublas;
  row.problem = {.op = Op::gemm,
                 .dtype = dtype_of(traced.gemm->input, text_of(gemm.compute)),
                 .accumulate = accumulator_of(text_of(gemm.compute)),
                 .layout = gemm.a_transposed ? transposed_a : plain_a,
                 .shape = {gemm.m, gemm.n, gemm.k}};

  const auto m = static_cast<double>(gemm.m);
  const auto n = static_cast<double>(gemm.n);
  const auto k = static_cast<double>(gemm.k);
  const auto batch = static_cast<double>(gemm.batch);
  const double real_products = input.starts_with('C') ? 4 : 1;
  row.flops = Flops{2 * m * n * k * batch * real_products};
  const double elements_read =
      m * k * (gemm.shares_a ? 1 : batch) + k * n * (gemm.shares_b ? 1 : batch);
  row.bytes = Bytes{(elements_read * bits_of(input) + m * n * batch * bits_of(output)) / 8};
}

}  // namespace headroom::trace
