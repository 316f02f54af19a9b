"""The structs that calls take: networks, decays, rates and block points."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from . import _core

# Stored pickles look for these here.
from ._activations import Abs, Erf, Gelu, LeakyRelu, Relu, Softplus, Tanh  # noqa: F401
from ._record import Array, Choice, Record, keep_numbers, number

__all__ = [
    "BlockPoint",
    "CustomLandscape",
    "LayerDecay",
    "LayerRates",
    "Network",
    "OutputBias",
    "Trained",
]


@dataclass(init=False, repr=False, eq=False)
class Network(Record):
    """The function Σ top[i] σ(weights[:, i]·x + biases[i]) + output_bias. It keeps copies of its arguments.

    An empty `top` stands for all ones, and empty `biases` for none.
    """

    weights: Array
    top: Array
    biases: Array
    output_bias: float

    def __init__(
        self,
        weights: ArrayLike | None = None,
        top: ArrayLike | None = None,
        biases: ArrayLike | None = None,
        output_bias: float = 0.0,
    ) -> None:
        self.weights = np.zeros((0, 0)) if weights is None else _core._matrix("Network", "weights", weights)
        self.top = _core._vector("Network", "top", top)
        self.biases = _core._vector("Network", "biases", biases)
        self.output_bias = number("Network", "output_bias", output_bias)

    @classmethod
    def from_layers(cls, first: Any, second: Any = None) -> "Network":
        """Of PyTorch's Linear(d, K) and Linear(K, 1), or anything with a `weight` whose rows are neurons and a `bias`.

        Without `second`, all top weights are 1.
        """
        function = "Network.from_layers"
        weights = _core._matrix(function, "first.weight", first.weight).T
        biases = _core._vector(function, "first.bias", first.bias)
        if second is None:
            return cls(weights, None, biases)
        top = _core._vector(function, "second.weight", second.weight)
        return cls(weights, top, biases, float(_core._vector(function, "second.bias", second.bias).sum()))


@dataclass(init=False, repr=False, eq=False)
class BlockPoint(Record):
    """k students for the teacher I_k, whose neurons and coordinates fall in m groups of the given `sizes`.

    A neuron of group j has blocks[j, j] at its own coordinate, within[j] at its group's other coordinates, and
    blocks[i, j] at those of group i.
    """

    sizes: list[int]
    blocks: Array
    within: Array

    def __init__(self, sizes: Iterable[int], blocks: ArrayLike, within: ArrayLike) -> None:
        self.sizes = _core._sizes("BlockPoint", "sizes", sizes)
        self.blocks = _core._matrix("BlockPoint", "blocks", blocks)
        self.within = _core._vector("BlockPoint", "within", within)


@dataclass(frozen=True)
class Trained:
    """Which of the student's parameters move. In this order they are the rows of a parameter matrix."""

    weights: bool = True
    top: bool = False
    biases: bool = False


@dataclass(frozen=True)
class LayerDecay:
    """A weight decay for each layer. That of a layer which is not trained has no effect."""

    weights: float = 0.0
    top: float = 0.0
    biases: float = 0.0

    def __post_init__(self) -> None:
        keep_numbers(self, "weights", "top", "biases")


@dataclass(frozen=True)
class LayerRates:
    """A factor on the step of each layer."""

    weights: float = 1.0
    top: float = 1.0
    biases: float = 1.0

    def __post_init__(self) -> None:
        keep_numbers(self, "weights", "top", "biases")


class OutputBias(Choice):
    """Whether the student has its own output bias, or at every point the one of least loss. Calls take the name too."""

    fixed = "fixed"
    optimal = "optimal"


class CustomLandscape(Protocol):
    """Any object with these methods is a landscape. A point is 2-D, and the Hessian is over point.ravel(order="F").

    It may also have `hessian_times(point, direction)`, and a method `traits` that returns those of another landscape.
    If there is no Hessian, let `hessian` raise NotImplementedError.
    """

    def loss(self, point: Array, /) -> float: ...
    def gradient(self, point: Array, /) -> ArrayLike: ...
    def hessian(self, point: Array, /) -> ArrayLike: ...
