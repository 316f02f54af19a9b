"""The activations."""

import contextlib
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._record import keep_numbers

__all__ = [
    "Abs",
    "CustomActivation",
    "Erf",
    "Gelu",
    "Hermite",
    "LeakyRelu",
    "Polynomial",
    "Relu",
    "Sigmoid",
    "Silu",
    "Softplus",
    "Tanh",
]


class _BuiltIn:
    def value(self, z: ArrayLike, /) -> Any:
        """σ(z), for a number or for each entry of an array."""
        return self._at(0, z)

    def derivative(self, z: ArrayLike, /) -> Any:
        """σ′(z), likewise."""
        return self._at(1, z)

    def second_derivative(self, z: ArrayLike, /) -> Any:
        """σ″(z), likewise. That of a kink is 0 everywhere."""
        return self._at(2, z)

    def _at(self, order: int, z: ArrayLike) -> Any:
        return _core._activation_at(self, order, np.ravel(z)).reshape(np.shape(z))[()]


@dataclass(frozen=True)
class Relu(_BuiltIn):
    """The activation max(z, 0)."""


@dataclass(frozen=True)
class LeakyRelu(_BuiltIn):
    """The activation that is z above 0 and slope · z below."""

    slope: float = 0.01

    def __post_init__(self) -> None:
        keep_numbers(self, "slope")


@dataclass(frozen=True)
class Abs(_BuiltIn):
    """The activation |z|."""


@dataclass(frozen=True)
class Erf(_BuiltIn):
    """The activation erf(z/√2)."""


@dataclass(frozen=True)
class Gelu(_BuiltIn):
    """The activation zΦ(z)."""


@dataclass(frozen=True)
class Tanh(_BuiltIn):
    """The activation tanh z."""


@dataclass(frozen=True)
class Softplus(_BuiltIn):
    """The activation log(1 + eᶻ)."""


@dataclass(frozen=True)
class Sigmoid(_BuiltIn):
    """The activation 1/(1 + e⁻ᶻ)."""


@dataclass(frozen=True)
class Silu(_BuiltIn):
    """The activation z/(1 + e⁻ᶻ), also called swish."""


@dataclass(frozen=True, init=False)
class Polynomial(_BuiltIn):
    """The activation Σ coefficients[n] zⁿ."""

    coefficients: tuple[float, ...]

    def __init__(self, coefficients: ArrayLike) -> None:
        object.__setattr__(self, "coefficients", _numbers("Polynomial", coefficients))


@dataclass(frozen=True, init=False)
class Hermite(_BuiltIn):
    """The activation Σ coefficients[n] Heₙ(z), in the probabilists' polynomials 1, z, z² − 1, z³ − 3z, ..."""

    coefficients: tuple[float, ...]

    def __init__(self, coefficients: ArrayLike) -> None:
        object.__setattr__(self, "coefficients", _numbers("Hermite", coefficients))


def _numbers(name: str, coefficients: ArrayLike) -> tuple[float, ...]:
    return tuple(map(float, _core._vector(name, "coefficients", coefficients)))


def _probe(activation: Any, method: str, vectorized: bool, z: Any) -> Any:
    """The method at each z, or NaN where it fails."""
    values = np.full(z.shape, np.nan)
    with np.errstate(all="ignore"):
        for index in [slice(None)] if vectorized else range(z.size):
            with contextlib.suppress(Exception):
                result = getattr(activation, method)(z.copy() if vectorized else float(z[index]))
                values[index] = _core._vector(method, "the result", result) if vectorized else result
    return values


class CustomActivation(Protocol):
    """Any object with these methods is an activation. They are called at several hundred points for each neuron.

    If it has the attribute `vectorized = True`, they get a 1-D array of points at a time and return one. The
    attribute `kinks` may list the z at which a derivative jumps, such as [0, 6] for ReLU6. Those between −24 and 24
    are usually found without it. `second_derivative` leaves out the δ function of a kink.
    """

    def value(self, z: Any, /) -> Any: ...
    def derivative(self, z: Any, /) -> Any: ...
    def second_derivative(self, z: Any, /) -> Any: ...
