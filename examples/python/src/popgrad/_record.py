"""What the mirrors of the C++ structs and enums share: printing, and equality of arrays."""

import dataclasses
import enum
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[np.float64]


def brief(value: object) -> str:
    """A value's repr, with only the size of a large array or list."""
    if isinstance(value, np.ndarray):
        if value.size > 9:
            return f"<{' x '.join(map(str, value.shape))} array>"
        value = value.tolist()
    if isinstance(value, list):
        items = [brief(item) for item in value[:12]] + ([f"<{len(value) - 12} more>"] if len(value) > 12 else [])
        if value and isinstance(value[0], Record):
            return "[" + "".join(f"\n  {item}," for item in items) + "\n]"
        return f"[{', '.join(items)}]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


class Verbatim(str):
    """A text that is its own repr."""

    def __repr__(self) -> str:
        return str(self)


def digits(value: Array | float, error: float) -> Verbatim:
    """As `brief`, but each decimal reads back as its float, and differs from it by at most `error`."""
    if isinstance(value, np.ndarray):
        return Verbatim(brief(value) if value.size > 9 else f"[{', '.join(digits(item, error) for item in value)}]")
    text, count = repr(float(value)), 17
    while abs(Fraction(text) - Fraction(value)) > error:
        text, count = f"{value:.{count}g}", count + 1
    return Verbatim(text)


def describe(name: str, /, **fields: object) -> str:
    return f"{name}({', '.join(f'{field}={brief(value)}' for field, value in fields.items())})"


def same(first: object, second: object) -> bool:
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, np.ndarray | float) and isinstance(second, np.ndarray | float):
        return np.array_equal(first, second, equal_nan=True)
    return first == second


def stack(matrices: Array, like: Array) -> Array:
    """A list of matrices as one 3-D array, even if it is empty."""
    return np.reshape(matrices, (len(matrices), *like.shape))


def number(function: str, name: str, value: Any) -> float:
    """The present value of a number, or of an array or tensor with one entry, which its owner may change in place."""
    if set(getattr(value, "shape", ())) == {1}:
        value = _core._vector(function, name, value)[0]
    return _core._real(function, name, value)


def keep_numbers(frozen: object, *names: str) -> None:
    """Gives these fields of a frozen dataclass their present values."""
    for name in names:
        object.__setattr__(frozen, name, number(type(frozen).__name__, name, getattr(frozen, name)))


class Record:
    """A struct of the library. Two are equal if all their fields are."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __setstate__(self, state: dict[str, object]) -> None:
        """A field that is newer than the pickle gets its default."""
        for field in dataclasses.fields(self):
            if field.name in state:
                setattr(self, field.name, state[field.name])
            elif field.default_factory is not dataclasses.MISSING:
                setattr(self, field.name, field.default_factory())
            elif field.default is not dataclasses.MISSING:
                setattr(self, field.name, field.default)
        vars(self).update(state)

    def __repr__(self) -> str:
        return describe(type(self).__name__, **vars(self))

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(same(value, vars(other)[name]) for name, value in vars(self).items())


class Choice(enum.Enum):
    """An enum of the library."""

    def __repr__(self) -> str:
        return str(self)
