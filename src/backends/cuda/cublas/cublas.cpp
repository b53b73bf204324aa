#include "backends/cuda/cublas/cublas.hpp"

#include <utility>

#include "backends/cuda/cublas/session.hpp"
#include "backends/cuda/toolkit_library.hpp"
#include "headroom/error.hpp"

namespace headroom::cuda {
namespace {

using Session = std::shared_ptr<const CublasSession>;

// Four times what NVIDIA recommends for Hopper, so that no algorithm is ruled out for lack of it.
constexpr std::int64_t cublas_workspace_bytes = std::int64_t{128} << 20;

struct Unsupported : UnavailableError {
  using UnavailableError::UnavailableError;
};

Variant gemm_ex(const Session& session, const GemmOperands& p, const char* label) {
  const auto call = HEADROOM_SYMBOL(session->library, cublasGemmEx_64);
  const cudaDataType type = data_type_of(p.c.type());
  return {label, [=] {
            check_cublas(
                call(session->handle.get(), operation(p.b_transposed), operation(p.a_transposed),
                     p.n, p.m, p.k, one_in(p.accumulate), p.b.data(), type, p.b_stride(),
                     p.a.data(), type, p.a_stride(), zero_in_any_type(), p.c.data(), type, p.n,
                     compute_type_of(p), CUBLAS_GEMM_DEFAULT),
                "cublasGemmEx");
          }};
}

Variant strided_batched_gemm_ex(const Session& session, const GemmOperands& p) {
  constexpr const char* label = "cublasGemmStridedBatchedEx";
  const auto call = HEADROOM_SYMBOL(session->library, cublasGemmStridedBatchedEx_64);
  const cudaDataType type = data_type_of(p.c.type());
  return {label, [=] {
            check_cublas(
                call(session->handle.get(), operation(p.b_transposed), operation(p.a_transposed),
                     p.n, p.m, p.k, one_in(p.accumulate), p.b.data(), type, p.b_stride(), p.k * p.n,
                     p.a.data(), type, p.a_stride(), p.m * p.k, zero_in_any_type(), p.c.data(),
                     type, p.n, p.m * p.n, p.batch, compute_type_of(p), CUBLAS_GEMM_DEFAULT),
                label);
          }};
}

template <class T, class Function>
Variant plain_gemv(const Session& session, const GemvOperands& p, Function* call,
                   const char* label) {
  return {label, [=] {
            const T one = 1;
            const T zero = 0;
            check_cublas(call(session->handle.get(), operation(!p.transposed), p.cols, p.rows, &one,
                              p.a.data<T>(), p.cols, p.x.data<T>(), 1, &zero, p.y.data<T>(), 1),
                         label);
          }};
}

/// The 16-bit types have a GEMV only in batched form.
template <class T, class Function>
Variant batch_of_one_gemv(const Session& session, const GemvOperands& p, Function* call,
                          const char* label) {
  return {label, [=] {
            const float one = 1;
            const float zero = 0;
            check_cublas(
                call(session->handle.get(), operation(!p.transposed), p.cols, p.rows, &one,
                     p.a.data<T>(), p.cols, 0, p.x.data<T>(), 1, 0, &zero, p.y.data<T>(), 1, 0, 1),
                label);
          }};
}

Variant dedicated_gemv(const Session& session, const GemvOperands& p) {
  const SharedLibrary& library = session->library;
  switch (p.a.type()) {
    case DType::f16:
      return batch_of_one_gemv<__half>(session, p,
                                       HEADROOM_SYMBOL(library, cublasHSHgemvStridedBatched_64),
                                       "cublasHSHgemvStridedBatched");
    case DType::bf16:
      return batch_of_one_gemv<__nv_bfloat16>(
          session, p, HEADROOM_SYMBOL(library, cublasTSTgemvStridedBatched_64),
          "cublasTSTgemvStridedBatched");
    case DType::f64:
      return plain_gemv<double>(session, p, HEADROOM_SYMBOL(library, cublasDgemv_v2_64),
                                "cublasDgemv");
    default:
      return plain_gemv<float>(session, p, HEADROOM_SYMBOL(library, cublasSgemv_v2_64),
                               "cublasSgemv");
  }
}

template <class T, class Function>
Variant geam(const Session& session, const Array& input, const Array& output, std::int64_t rows,
             std::int64_t cols, Function* call, const char* label) {
  return {label, [=] {
            const T one = 1;
            const T zero = 0;
            check_cublas(
                call(session->handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, &one,
                     input.data<T>(), cols, &zero, output.data<T>(), rows, output.data<T>(), rows),
                label);
          }};
}

Session open_session(cudaStream_t stream) {
  const SharedLibrary library = load_toolkit_library("cublas");
  const Array workspace(DType::u8, cublas_workspace_bytes);
  cublasHandle_t handle = nullptr;
  check_cublas(HEADROOM_SYMBOL(library, cublasCreate_v2)(&handle), "cublasCreate");
  auto session = std::make_shared<const CublasSession>(CublasSession{
      library, stream, workspace, {handle, HEADROOM_SYMBOL(library, cublasDestroy_v2)}});
  // Setting the stream forgets the workspace, so it comes first.
  check_cublas(HEADROOM_SYMBOL(library, cublasSetStream_v2)(handle, stream), "cublasSetStream");
  check_cublas(
      HEADROOM_SYMBOL(library, cublasSetWorkspace_v2)(handle, workspace.data(), workspace.bytes()),
      "cublasSetWorkspace");
  check_cublas(HEADROOM_SYMBOL(library, cublasSetAtomicsMode)(handle, CUBLAS_ATOMICS_ALLOWED),
               "cublasSetAtomicsMode");
  return session;
}

}  // namespace

void check_cublas(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      std::string(function) + " failed with cuBLAS status " + std::to_string(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
    throw Unsupported(message);
  }
  throw UnavailableError(message);
}

cudaDataType data_type_of(DType type) {
  switch (type) {
    case DType::f16:
      return CUDA_R_16F;
    case DType::bf16:
      return CUDA_R_16BF;
    case DType::f64:
      return CUDA_R_64F;
    default:
      return CUDA_R_32F;
  }
}

cublasComputeType_t compute_type_of(const GemmOperands& operands) {
  if (operands.accumulate == DType::f16) return CUBLAS_COMPUTE_16F;
  if (operands.accumulate == DType::f64) return CUBLAS_COMPUTE_64F;
  return operands.c.type() == DType::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

const void* one_in(DType accumulate) {
  static constexpr std::uint16_t half_bits = 0x3c00;
  static constexpr float single = 1;
  static constexpr double wide = 1;
  if (accumulate == DType::f16) return &half_bits;
  if (accumulate == DType::f64) return &wide;
  return &single;
}

const void* zero_in_any_type() {
  static constexpr double zero = 0;
  return &zero;
}

std::vector<Variant> those_accepted(std::vector<Variant> variants) {
  std::erase_if(variants, [](const Variant& variant) {
    try {
      variant.launch();
      return false;
    } catch (const Unsupported&) {
      return true;
    }
  });
  return variants;
}

Cublas::Cublas(cudaStream_t stream) : session_(open_session(stream)) {}

std::vector<Variant> Cublas::gemv(const GemvOperands& operands) const {
  const auto& [a, x, y, rows, cols, transposed] = operands;
  const DType accumulate = accumulator_of(a.type());
  const GemmOperands column{a, x, y, y.count(), 1, x.count(), transposed, true, accumulate};
  const GemmOperands row{x, a, y, 1, y.count(), x.count(), false, !transposed, accumulate};
  return those_accepted({dedicated_gemv(session_, operands),
                         gemm_ex(session_, row, "cublasGemmEx, one row"),
                         gemm_ex(session_, column, "cublasGemmEx, one column")});
}

std::vector<Variant> Cublas::transpose(const Array& input, const Array& output, std::int64_t rows,
                                       std::int64_t cols) const {
  const SharedLibrary& library = session_->library;
  switch (input.type()) {
    case DType::f32:
      return those_accepted({geam<float>(session_, input, output, rows, cols,
                                         HEADROOM_SYMBOL(library, cublasSgeam_64), "cublasSgeam")});
    case DType::f64:
      return those_accepted(
          {geam<double>(session_, input, output, rows, cols,
                        HEADROOM_SYMBOL(library, cublasDgeam_64), "cublasDgeam")});
    default:
      return {};
  }
}

std::vector<Variant> Cublas::gemm(const GemmOperands& operands) const {
  if (operands.batch > 1) return {strided_batched_gemm_ex(session_, operands)};
  return {gemm_ex(session_, operands, "cublasGemmEx")};
}

}  // namespace headroom::cuda
