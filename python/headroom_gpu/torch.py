"""`linear` and `matmul` for PyTorch models, with autograd, autocast and `torch.compile`.

Headroom's kernels take float16, bfloat16 and float32 tensors on a GPU. PyTorch's own take the rest,
so a model still runs anywhere. This needs PyTorch 2.4 or later.
"""

from typing import Any

import torch

from . import _kernels
from ._errors import InputError

__all__ = ["linear", "matmul"]

_OUR_TYPES = (torch.float16, torch.bfloat16, torch.float32)


@torch.library.custom_op("headroom::matmul", mutates_args=())
def _product(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    if a.is_cuda and a.dtype in _OUR_TYPES:
        with torch.no_grad():
            return _kernels.matmul(a, b, bias=bias)
    result = torch.matmul(a, b).contiguous()
    return result if bias is None else result.add_(bias)


@_product.register_fake
def _empty_product(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]))


def _keep_operands(ctx: Any, inputs: Any, output: torch.Tensor) -> None:
    a, b, _ = inputs
    ctx.save_for_backward(a, b)


def _gradients(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    a, b = ctx.saved_tensors
    of_a = of_b = of_bias = None
    # An argument that is None at the end of the list is left out of it.
    needs_a, needs_b, needs_bias = (*ctx.needs_input_grad, False)[:3]
    if needs_a:
        of_a = _product(grad, b.mT, None).sum_to_size(a.shape)
    if needs_b and b.dim() > 2:
        of_b = _product(a.mT, grad, None).sum_to_size(b.shape)
    elif needs_b:
        rows, grads = a.flatten(0, -2), grad.flatten(0, -2)
        # In the layout of `b`, or autograd would copy it into that.
        is_transposed = b.stride(0) == 1
        of_b = (
            _product(grads.mT, rows, None).mT if is_transposed else _product(rows.mT, grads, None)
        )
    if needs_bias:
        of_bias = grad.flatten(0, -2).sum(0)
    return of_a, of_b, of_bias


_product.register_autograd(_gradients, setup_context=_keep_operands)


def _autocast(x: torch.Tensor) -> torch.Tensor:
    kind = x.device.type
    if kind in ("cpu", "cuda") and x.dtype in _OUR_TYPES and torch.is_autocast_enabled(kind):
        return x.to(torch.get_autocast_dtype(kind))
    return x


def _multiply(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    if a.dim() == 0 or b.dim() == 0:
        raise InputError("cannot multiply a tensor with no axes; use * instead")
    left = a.unsqueeze(0) if a.dim() == 1 else a
    right = b.unsqueeze(1) if b.dim() == 1 else b
    result: torch.Tensor = _product(
        _autocast(left), _autocast(right), None if bias is None else _autocast(bias)
    )
    if a.dim() == 1:
        result = result.squeeze(-2)
    return result.squeeze(-1) if b.dim() == 1 else result


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """As `torch.matmul`."""
    return _multiply(a, b, None)


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """As `torch.nn.functional.linear`, where a bias has one axis."""
    return _multiply(x, weight.t(), bias)
