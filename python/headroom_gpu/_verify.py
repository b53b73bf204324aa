"""Checks a candidate's outputs against a reference's."""

import math
import numbers
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._arrays import Originals, are_equal, finish, is_inexact, relative_error
from ._errors import InputError
from ._frameworks import find_framework, framework_of, imported, type_name
from ._subject import Subject

# Room for sums in another order. f32's is too tight for TF32 or f16, whose errors are near 1e-3.
_TOLERANCES = {
    "float64": 1e-10,
    "complex128": 1e-10,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float16": 2e-2,
    "bfloat16": 1e-1,
}


def _copied_leaves(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in _copied_leaves(item)]
    if framework := find_framework(value):
        return [framework.copy(value)]
    if isinstance(value, numbers.Number) and (some := imported("numpy") or imported("torch")):
        return [some.xp.asarray(value)]
    return []


class Check:
    """Compares one candidate with the reference, on the given inputs and then on others."""

    def __init__(
        self, subject: Subject, reference: Subject, originals: Originals, tolerance: float | None
    ) -> None:
        self._subject = subject
        self._reference = reference
        self._originals = originals
        self._tolerance = tolerance
        own = {id(x) for x in subject.arrays}
        self._shared = [x for x in reference.arrays if id(x) in own]
        self._given = subject.inputs
        self._touched = subject.changed + reference.changed

    def _argument(self, x: Any, given: Any, factors: Mapping[int, float]) -> Any:
        """A scaled copy of what cannot be scaled in place, and a copy of what will be changed."""
        if id(x) in factors and x not in self._originals:
            return x * factors[id(x)]
        is_changed = any(given is y for y in self._touched)
        return framework_of(x).copy(x) if is_changed and x is not given else x

    def _outputs(self, inputs: Sequence[Any], scaled: Sequence[Any]) -> list[list[Any]]:
        """The candidate goes first, or memory that it never wrote might hold the right answer."""
        # Scaling keeps what a kernel may rely on: signs, order, zeros and symmetry.
        draws = random.Random(self._subject.name)
        factors = {id(x): draws.uniform(0.4, 0.7) for x in scaled}
        changed = {id(x) for x in self._reference.changed}
        both = []
        try:
            for subject in (self._subject, self._reference):
                self._originals.put_back([*self._touched, *scaled], factors)
                own = [self._argument(x, given, factors) for x, given in zip(inputs, self._given)]
                in_place = [x for x, given in zip(own, self._given) if id(given) in changed]
                in_place += [
                    x for x in self._shared if id(x) in changed - set(map(id, self._given))
                ]
                both.append(_copied_leaves(subject.run(own)) or _copied_leaves(in_place))
                finish(both[-1])
        finally:
            self._originals.put_back([*self._touched, *scaled])
        return both

    def _fault(self, got: list[Any], wanted: list[Any]) -> str | None:
        """Says what is wrong with the outputs, and keeps the largest error."""
        if not got or not wanted:
            silent = self._reference if got else self._subject
            raise InputError(f"{silent.name!r} gives nothing to compare; have it return its output")
        shapes = [[tuple(x.shape) for x in outputs] for outputs in (got, wanted)]
        if shapes[0] != shapes[1]:
            return f"gives the shapes {shapes[0]}, and the reference {shapes[1]}"
        for ours, theirs in zip(got, wanted):
            error = relative_error(ours, theirs)
            if math.isinf(error):
                return "differs from the reference in an integer, a zero, an infinity or a NaN"
            self._subject.error = max(self._subject.error or 0.0, error)
            # A reference may well work in a wider type than its inputs have.
            kinds = (type_name(theirs), self._reference.dtype or "")
            allowed = self._tolerance
            if allowed is None:
                allowed = max(_TOLERANCES.get(kind, 0.0) for kind in kinds)
            if error <= allowed:
                continue
            fault = f"is off by {error:.1e} of the reference, where {allowed:g} is allowed"
            if allowed <= _TOLERANCES["float32"] < error < _TOLERANCES["bfloat16"]:
                fault += (
                    ". That is the accuracy of TF32 or a 16-bit type; to accept it, give tolerance"
                )
            return fault
        return None

    def _fresh_fault(self, first: list[Any], make_inputs: Callable[[], Any] | None) -> str | None:
        given = self._given
        # The candidate may hold its own form of an array that only the reference names.
        scaled = [
            x
            for x in self._shared or self._reference.arrays
            if is_inexact(x) and (x in self._originals or any(x is y for y in given))
        ]
        trials = [(given, scaled)] if scaled else []
        if make_inputs:
            trials.append((make_inputs(), []))
        if not trials:
            self._subject.notes.append(
                "No input could be changed, so a cached output would pass the check; give "
                "`inputs` as a function that makes new ones."
            )
        for inputs, arrays in trials:
            got, wanted = self._outputs(inputs, arrays)
            if not (fault := self._fault(got, wanted)):
                continue
            if len(got) == len(first) and all(map(are_equal, got, first)):
                return (
                    "gives the same output when the reference's inputs change, so it is cached or "
                    "stale, or comes from other arrays than the reference's"
                )
            return f"is right on the given inputs, but on fresh ones it {fault}"
        return None

    def conclude(self, make_inputs: Callable[[], Any] | None) -> None:
        got, wanted = self._outputs(self._subject.inputs, [])
        fault = self._fault(got, wanted) or self._fresh_fault(got, make_inputs)
        self._subject.verified = fault is None
        if fault:
            self._subject.notes.append(f"{self._subject.name!r} {fault}.")
