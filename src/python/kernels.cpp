#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "kernels/checks.hpp"
#include "python/functions.hpp"
#include "python/gpu.hpp"

namespace headroom::python {
namespace {

PerAxis inserted(const PerAxis& values, int place, std::int64_t value) {
  std::array<std::int64_t, PerAxis::most_axes + 1> longer{};
  std::ranges::copy(values, longer.begin());
  std::shift_right(longer.begin() + place, longer.end(), 1);
  longer.at(place) = value;
  return std::span(longer.data(), values.size() + 1);
}

void insert_axis(Array& array, int place) {
  array.view.sizes = inserted(array.view.sizes, place, 1);
  array.view.strides = inserted(array.view.strides, place, 0);
}

/// Repeats each along the batch axes that it lacks, as NumPy does. False if they do not fit.
bool broadcast_batches(Array& a, Array& b) {
  while (a.rank() != b.rank()) insert_axis(a.rank() < b.rank() ? a : b, 0);
  for (int axis = 0; axis < a.rank() - 2; ++axis) {
    if (a.view.sizes[axis] == b.view.sizes[axis]) continue;
    auto [narrow, wide] =
        a.view.sizes[axis] == 1 ? std::pair(&a.view, &b.view) : std::pair(&b.view, &a.view);
    if (narrow->sizes[axis] != 1) return false;
    narrow->sizes[axis] = wide->sizes[axis];
    narrow->strides[axis] = 0;
  }
  return true;
}

Array packed_copy(KernelCall& call, const Array& array) {
  const Array packed = call.packed_like(array);
  call.copy(array, packed);
  return packed;
}

Matrices operand_of(KernelCall& call, const Array& array) {
  if (const std::optional<Matrices> direct = matrices_of(array.view)) return *direct;
  return matrices_of(packed_copy(call, array).view).value();
}

const void* bias_of(KernelCall& call, const Object& bias, std::int64_t cols, dlpack::Type type) {
  if (bias.is_none()) return nullptr;
  const Array given = call.input(bias, "bias");
  if (given.type != type || given.rank() != 1 || given.view.sizes[0] != cols) {
    throw InputError(fmt::format("bias is {} of shape {}; it must be {} of shape ({})",
                                 type_text(given.type), shape_text(given.view.sizes),
                                 type_text(type), cols));
  }
  return (given.view.strides[0] == 1 ? given : packed_copy(call, given)).view.data;
}

Object copied(KernelCall& call, const Array& source, const Object& out) {
  call.copy(source, call.output(out, source.view.sizes, source.type));
  return call.finish();
}

}  // namespace

Object contiguous(const Object& framework, const Object& x, const Object& out) {
  KernelCall call(framework, x);
  return copied(call, call.first(), out);
}

Object transpose(const Object& framework, const Object& x, const Object& out) {
  KernelCall call(framework, x);
  Array source = call.first();
  const int last = source.rank() - 1;
  if (last < 1) {
    throw InputError(fmt::format("x has shape {}; a transpose needs two axes or more",
                                 shape_text(source.view.sizes)));
  }
  std::swap(source.view.sizes[last], source.view.sizes[last - 1]);
  std::swap(source.view.strides[last], source.view.strides[last - 1]);
  return copied(call, source, out);
}

Object matmul(const Object& framework, const Object& a, const Object& b, const Object& bias,
              const Object& out, const Object& alpha, const Object& beta, const Object& in_f32) {
  KernelCall call(framework, a);
  const Array given_b = call.input(b, "b");
  Array left = call.first();
  Array right = given_b;
  const auto refuse = [&](const char* remedy) {
    return InputError(fmt::format("cannot multiply {} of shape {} by {} of shape {}; {}",
                                  type_text(left.type), shape_text(call.first().view.sizes),
                                  type_text(right.type), shape_text(given_b.view.sizes), remedy));
  };
  if (left.type != right.type) throw refuse("convert them to one type");
  if (left.rank() == 0 || right.rank() == 0) throw refuse("each needs an axis or more");
  const bool has_rows = left.rank() > 1;
  const bool has_cols = right.rank() > 1;
  if (!has_rows) insert_axis(left, 0);
  if (!has_cols) insert_axis(right, 1);
  if (!broadcast_batches(left, right)) throw refuse("their leading axes must be equal, or 1");
  const int last = left.rank() - 1;
  if (left.view.sizes[last] != right.view.sizes[last - 1]) {
    throw refuse("the first must have as many columns as the second has rows");
  }

  Products products{.alpha = alpha.as<double>(),
                    .beta = beta.as<double>(),
                    .type = left.type,
                    .output_type = in_f32.as<bool>() ? dlpack::f32 : left.type};
  if (products.output_type != left.type && left.type.bits != 16) {
    throw refuse("only 16-bit arrays can have an output of another type");
  }
  if (products.beta != 0 && out.is_none()) throw InputError("beta scales out; give out too");
  const std::int64_t cols = right.view.sizes[last];
  PerAxis sizes = std::span(left.view.sizes.begin(), has_rows ? last : last - 1);
  if (has_cols) sizes = inserted(sizes, sizes.size(), cols);
  Array result = call.output(out, sizes, products.output_type);
  if (!has_rows) insert_axis(result, last - 1);
  if (!has_cols) insert_axis(result, last);
  products.bias = bias_of(call, bias, cols, products.output_type);
  if (kernels::has_no_elements(result.view)) return call.finish();

  const std::optional<Matrices> direct = matrices_of(result.view);
  const bool is_direct = direct && !direct->is_transposed;
  const Array target = is_direct ? result : call.packed_like(result);
  if (!is_direct && products.beta != 0) call.copy(result, target);
  products.a = operand_of(call, left);
  products.b = operand_of(call, right);
  products.c = matrices_of(target.view).value();
  for (int axis = 0; axis < last - 1; ++axis) products.batch *= left.view.sizes[axis];
  products.stack_rows();
  if (left.gpu) {
    multiply_on_gpu(products, call);
  } else {
    without_lock([&] { multiply_on_cpu(products); });
  }
  if (!is_direct) call.copy(target, result);
  return call.finish();
}

}  // namespace headroom::python
