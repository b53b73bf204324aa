#include <cublasLt.h>

#include <array>
#include <type_traits>

#include "backends/cuda/cublas/session.hpp"
#include "backends/cuda/toolkit_library.hpp"

namespace headroom::cuda {
namespace {

constexpr int most_algorithms = 8;

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

Shared<cublasLtMatrixLayout_t> layout_of(const SharedLibrary& library, DType type,
                                         std::int64_t stored_rows, std::int64_t stored_cols) {
  cublasLtMatrixLayout_t layout = nullptr;
  check_cublas(HEADROOM_SYMBOL(library, cublasLtMatrixLayoutCreate)(
                   &layout, data_type_of(type), stored_cols, stored_rows, stored_cols),
               "cublasLtMatrixLayoutCreate");
  return {layout, HEADROOM_SYMBOL(library, cublasLtMatrixLayoutDestroy)};
}

Shared<cublasLtMatmulDesc_t> product_of(const SharedLibrary& library, const GemmOperands& p) {
  cublasLtMatmulDesc_t product = nullptr;
  check_cublas(HEADROOM_SYMBOL(library, cublasLtMatmulDescCreate)(&product, compute_type_of(p),
                                                                  data_type_of(p.accumulate)),
               "cublasLtMatmulDescCreate");
  Shared<cublasLtMatmulDesc_t> owner(product, HEADROOM_SYMBOL(library, cublasLtMatmulDescDestroy));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, cublasOperation_t value) {
    check_cublas(HEADROOM_SYMBOL(library, cublasLtMatmulDescSetAttribute)(product, attribute,
                                                                          &value, sizeof value),
                 "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, operation(p.b_transposed));
  set(CUBLASLT_MATMUL_DESC_TRANSB, operation(p.a_transposed));
  return owner;
}

Shared<cublasLtMatmulPreference_t> preference_for(const SharedLibrary& library,
                                                  std::uint64_t workspace_bytes) {
  cublasLtMatmulPreference_t preference = nullptr;
  check_cublas(HEADROOM_SYMBOL(library, cublasLtMatmulPreferenceCreate)(&preference),
               "cublasLtMatmulPreferenceCreate");
  Shared<cublasLtMatmulPreference_t> owner(
      preference, HEADROOM_SYMBOL(library, cublasLtMatmulPreferenceDestroy));
  check_cublas(HEADROOM_SYMBOL(library, cublasLtMatmulPreferenceSetAttribute)(
                   preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                   sizeof workspace_bytes),
               "cublasLtMatmulPreferenceSetAttribute");
  return owner;
}

}  // namespace

std::vector<Variant> Cublas::gemm_algorithms(const GemmOperands& operands) const {
  if (operands.batch > 1) return {};
  const SharedLibrary library = load_toolkit_library("cublasLt");
  // A cuBLAS handle is documented to serve as a cuBLASLt one.
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(session_->handle.get());
  const DType type = operands.c.type();
  const auto product = product_of(library, operands);
  const auto a = layout_of(library, type, operands.a_transposed ? operands.k : operands.m,
                           operands.a_stride());
  const auto b = layout_of(library, type, operands.b_transposed ? operands.n : operands.k,
                           operands.b_stride());
  const auto c = layout_of(library, type, operands.m, operands.n);

  std::array<cublasLtMatmulHeuristicResult_t, most_algorithms> candidates{};
  int found = 0;
  const cublasStatus_t status = HEADROOM_SYMBOL(library, cublasLtMatmulAlgoGetHeuristic)(
      handle, product.get(), b.get(), a.get(), c.get(), c.get(),
      preference_for(library, session_->workspace.bytes()).get(), most_algorithms,
      candidates.data(), &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check_cublas(status, "cublasLtMatmulAlgoGetHeuristic");

  const auto multiply = HEADROOM_SYMBOL(library, cublasLtMatmul);
  std::vector<Variant> variants;
  variants.reserve(found);
  for (int i = 0; i < found; ++i) {
    Launch launch = [=, session = session_, algorithm = candidates.at(i).algo] {
      check_cublas(multiply(handle, product.get(), one_in(operands.accumulate), operands.b.data(),
                            b.get(), operands.a.data(), a.get(), zero_in_any_type(),
                            operands.c.data(), c.get(), operands.c.data(), c.get(), &algorithm,
                            session->workspace.data(), session->workspace.bytes(), session->stream),
                   "cublasLtMatmul");
    };
    variants.push_back({"cublasLtMatmul, candidate " + std::to_string(i + 1), std::move(launch)});
  }
  return those_accepted(std::move(variants));
}

}  // namespace headroom::cuda
