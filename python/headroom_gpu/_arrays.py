"""Finds the arrays that a callable works on, and compares them."""

import contextlib
import dis
import functools
import math
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _core
from ._frameworks import find_framework, framework_of, type_name

# Copies must not take the memory that the callable needs.
MOST_COPIED_BYTES = 2**31
# A longer list is more likely a data set than the arguments of one call.
_MOST_ITEMS = 16
_MOST_DEPTH = 4


def arrays_in(value: object) -> list[Any]:
    """The arrays of a result, however it nests them."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [array for item in value for array in arrays_in(item)]
    return [value] if find_framework(value) else []


def _globals_of(code: types.CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _globals_of(constant)


def _names_in(function: types.FunctionType) -> Iterator[tuple[str, object]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
    yield from zip(
        reversed(code.co_varnames[: code.co_argcount]), (function.__defaults__ or ())[::-1]
    )
    scope = function.__globals__
    yield from ((name, scope[name]) for name in dict.fromkeys(_globals_of(code)) if name in scope)


def named_arrays(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The plain arrays that a value is or names: in a function, its variables and its callees'."""
    if framework := find_framework(value):
        if framework.is_plain(value):
            yield name, value
        return
    parts: Iterable[tuple[str, object]] = ()
    if isinstance(value, types.FunctionType):
        # A library's functions name its own tables, not the user's data.
        is_library = depth > 0 and "-packages/" in value.__code__.co_filename
        parts = () if is_library else _names_in(value)
    elif isinstance(value, functools.partial):
        parts = [("", value.func), ("args", value.args), *value.keywords.items()]
    elif isinstance(value, (types.MethodType, types.BuiltinMethodType)):
        parts = [("self", value.__self__)]
    elif isinstance(value, (list, tuple, dict)) and len(value) <= _MOST_ITEMS:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        parts = [(f"{name}[{key!r}]", item) for key, item in items]
    for part_name, part in parts if depth < _MOST_DEPTH else ():
        yield from named_arrays(part_name, part, depth + 1)


def finish(arrays: Iterable[Any]) -> None:
    """Waits for every stream of the GPUs that the arrays are on."""
    for gpu in {framework_of(x).gpu(x) for x in arrays}:
        if gpu is not None:
            _core.finish_gpu(gpu)


def is_inexact(x: Any) -> bool:
    return "float" in type_name(x) or "complex" in type_name(x)


def _agree(a: Any, b: Any) -> Any:
    return (a == b) | ((a != a) & (b != b))


def are_equal(a: Any, b: Any) -> bool:
    return tuple(a.shape) == tuple(b.shape) and bool(_agree(a, b).all())


def relative_error(got: Any, wanted: Any) -> float:
    """The largest error of an element, against its own size plus that of a typical element."""
    ours, theirs = framework_of(got), framework_of(wanted)
    if math.prod(got.shape) == 0:
        return 0.0
    is_alike = ours is theirs and ours.gpu(got) == theirs.gpu(wanted)
    if is_inexact(got) or is_inexact(wanted):
        names = type_name(got) + type_name(wanted)
        is_double = "float64" in names or "complex128" in names
        wide = (("float32", "float64"), ("complex64", "complex128"))["complex" in names][is_double]
        got, wanted = ours.converted(got, wide), theirs.converted(wanted, wide)
    if not is_alike:
        got, wanted = ours.to_numpy(got), theirs.to_numpy(wanted)
    if not is_inexact(wanted):
        return 0.0 if are_equal(got, wanted) else math.inf
    xp = framework_of(wanted).xp
    agree, is_finite = _agree(got, wanted), xp.isfinite(wanted)
    if not bool((agree | (is_finite & xp.isfinite(got))).all()):
        return math.inf
    got, wanted = xp.where(is_finite, got, 0), xp.where(is_finite, wanted, 0)
    size = abs(wanted)
    typical = float((size / math.prod(size.shape)).sum())
    if typical == 0:
        return 0.0 if bool(agree.all()) else math.inf
    return float((abs(got - wanted) / (size + typical)).max())


class Originals:
    """Copies of arrays as they were before any call."""

    def __init__(self, arrays: Iterable[Any]) -> None:
        self._copies: dict[int, tuple[Any, Any]] = {}
        room = MOST_COPIED_BYTES
        for x in arrays:
            framework = framework_of(x)
            if id(x) not in self._copies and framework.can_write(x) and x.nbytes <= room:
                self._copies[id(x)] = x, framework.copy(x)
                room -= x.nbytes
        finish(x for x, _ in self._copies.values())

    def __contains__(self, x: object) -> bool:
        return id(x) in self._copies

    def has_changed(self, x: Any) -> bool:
        return x in self and not are_equal(*self._copies[id(x)])

    def put_back(self, arrays: Iterable[Any], factors: Mapping[int, float] | None = None) -> None:
        """Gives the arrays their first values, each times its factor, if its id has one."""
        known = [self._copies[id(x)] for x in arrays if x in self]
        # The scaled ones go last, since two arrays may be views of the same memory.
        for x, copy in sorted(known, key=lambda pair: id(pair[0]) in (factors or {})):
            factor = (factors or {}).get(id(x))
            if tuple(x.shape) == tuple(copy.shape):
                framework_of(x).assign(x, copy if factor is None else copy * factor)
        finish(x for x, _ in known)
