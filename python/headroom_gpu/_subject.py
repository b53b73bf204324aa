"""A callable to be measured, and what two calls of it show before any is timed."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ._arrays import (
    MOST_COPIED_BYTES,
    Originals,
    are_equal,
    arrays_in,
    finish,
    is_inexact,
    named_arrays,
)
from ._frameworks import Framework, Jax, framework_of, imported, type_name

if TYPE_CHECKING:
    from ._torch_watch import Watch

# A bias or an accumulator may well be zero, so only an input with this share of the bytes counts.
_LARGE_SHARE = 0.2


class Subject:
    def __init__(self, name: str, function: Callable[..., object], inputs: Sequence[Any]) -> None:
        if not callable(function):
            raise TypeError(
                f"{name!r} is a {type(function).__name__}, which cannot be called; "
                "write `lambda: ...` around the code"
            )
        self.name = name
        self.function = function
        self.inputs = inputs
        self.call: Callable[[], object] = functools.partial(function, *inputs)
        found = [
            pair for i, x in enumerate(inputs) for pair in named_arrays(f"inputs[{i}]", x)
        ] + list(named_arrays("", function))
        self._names = {id(x): label for label, x in reversed(found)}
        self.arrays = list({id(x): x for _, x in found}.values())
        self.changed: list[Any] = []
        self.gpus: dict[int, set[Framework]] = {}
        self.has_arrays = False
        self.has_own_stream = False
        self.has_zeros = False
        self.verified: bool | None = None
        self.error: float | None = None
        self.notes: list[str] = []
        self._watch: Watch | None = None

    def run(self, inputs: Sequence[Any]) -> object:
        """Makes one call, and waits until its work is done."""
        result = self.function(*inputs)
        outputs = arrays_in(result)
        for x in outputs:
            if isinstance(framework_of(x), Jax):
                x.block_until_ready()
        finish(outputs + self.arrays)
        return result

    def rehearse(self, originals: Originals) -> None:
        """Finds where it runs, what it does to its arrays, and which ops PyTorch sees."""
        self._locate(arrays_in(self.run(self.inputs)))
        self.changed = [x for x in self.arrays if originals.has_changed(x)]
        after_one = [framework_of(x).copy(x) for x in self.changed]
        finish(after_one)
        if torch := imported("torch"):
            from ._torch_watch import watch_call

            self._watch = watch_call(self.call, self.arrays)
            for gpu in self._watch.gpus:
                self.gpus.setdefault(gpu, set()).add(torch)
            self.has_arrays |= bool(self._watch.ops)
        else:
            self.call()
        finish(self.arrays)

        # An output holds the same after every call, and is not read.
        consumed = [
            x
            for x, copy in zip(self.changed, after_one)
            if not are_equal(x, copy) or (self._watch and self._watch.reads(x))
        ]
        if consumed:
            self.notes.append(
                f"{self.name!r} changes its input {self._listed(consumed)}. Cold timing puts the "
                "first values back before each sample; other timings meet the changed ones."
            )
        originals.put_back(self.changed)
        self._look_for_zeros()

    def _locate(self, outputs: list[Any]) -> None:
        self.has_arrays = bool(outputs or self.arrays)
        for x in outputs + self.arrays:
            framework = framework_of(x)
            if (gpu := framework.gpu(x)) is not None:
                self.gpus.setdefault(gpu, set()).add(framework)
        of_jax = [x for x in outputs if isinstance(framework_of(x), Jax)]
        if not of_jax:
            return
        self.call = functools.partial(_call_and_wait, self.call)
        self.has_own_stream = framework_of(of_jax[0]).gpu(of_jax[0]) is not None
        if self.has_own_stream:
            self.notes.append(
                "JAX does not show its stream, so each call is waited for, and its time "
                "includes the host's. `headroom run` gives the kernels' own times."
            )

    def _look_for_zeros(self) -> None:
        changed = {id(x) for x in self.changed}
        inputs = [x for x in self.arrays if id(x) not in changed and is_inexact(x)]
        least = _LARGE_SHARE * sum(x.nbytes for x in inputs)
        large = [x for x in inputs if x.ndim > 0 and least < x.nbytes <= MOST_COPIED_BYTES]
        zeros = [x for x in large if bool((x == 0).all())]
        self.has_zeros = bool(zeros)
        if zeros:
            self.notes.append(
                f"{self._listed(zeros)} holds only zeros. They draw less power, so a GPU keeps a "
                "higher clock than on real data, and they hide wrong results. Use random values."
            )

    def _listed(self, arrays: list[Any]) -> str:
        return " and ".join(f"`{self._names[id(x)]}`" for x in arrays)

    @property
    def dtype(self) -> str | None:
        """The type of its largest array."""
        return type_name(max(self.arrays, key=lambda x: x.nbytes)) if self.arrays else None

    def described(self) -> dict[str, Any]:
        """As the compiled `measure` takes it."""
        watch = self._watch
        return {
            "name": self.name,
            "call": self.call,
            "has_own_stream": self.has_own_stream,
            "dtype": self.dtype,
            "ops": watch.ops if watch else [],
            "kept": watch.kept if watch else [],
            "why_unknown": watch.why_unknown if watch else "it is not made of PyTorch's ops",
            "verified": self.verified,
            "error": self.error,
        }


def _call_and_wait(call: Callable[[], object]) -> None:
    for x in arrays_in(call()):
        if hasattr(x, "block_until_ready"):
            x.block_until_ready()
