"""Overlaps, and what online SGD and its limit return."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._record import Array, Record
from ._results import Status

__all__ = ["Overlaps", "SgdLimit", "SgdRuns", "Weights"]


@dataclass(init=False, repr=False, eq=False)
class Overlaps(Record):
    """The order parameters q = WᵀW, r = WᵀV and t = VᵀV, of students W and teachers V."""

    q: Array
    r: Array
    t: Array

    def __init__(self, q: ArrayLike, r: ArrayLike, t: ArrayLike) -> None:
        self.q = _core._matrix("Overlaps", "q", q)
        self.r = _core._matrix("Overlaps", "r", r)
        self.t = _core._matrix("Overlaps", "t", t)


@dataclass(repr=False, eq=False)
class Weights(Record):
    """Students and teachers in one space. A column is a neuron."""

    students: Array
    teachers: Array


@dataclass(repr=False, eq=False)
class _Path(Record):
    loss: Array
    q: Array
    r: Array
    top: Array
    biases: Array

    def __post_init__(self) -> None:
        vars(self).update({name: np.array(value) for name, value in vars(self).items() if isinstance(value, list)})


@dataclass(repr=False, eq=False)
class SgdLimit(_Path):
    """The arrays are indexed as `times`, and are NaN after `last_time`. `steps` are the integrator's.

    `loss` is the landscape's own, so without the label noise. `q` is WᵀW and `r` is WᵀV. Of a mixture, V holds the
    teachers of all tasks, `top` has an index for the head if there are several, and the last index of `task_losses` is
    the task.
    """

    last_time: float
    steps: int
    status: Status
    task_losses: Array = field(default_factory=lambda: np.empty(0))
    times: Array = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.top.ndim == 2 and self.top.shape != self.biases.shape:
            self.top = self.top.reshape(len(self.top), -1, self.biases.shape[1])


@dataclass(repr=False, eq=False)
class SgdRuns(_Path):
    """The arrays are indexed by run, then by entry of `steps`, and are NaN where a run overflowed or was stopped.

    `loss` is the landscape's own, so without the label noise. `q` is WᵀW and `r` is WᵀV. Both are empty without
    `keep_overlaps`, and `weights`, which is W, without `keep_weights`. Of a mixture, V holds the teachers of all tasks,
    `top` has an index for the head if there are several, and the last index of `task_losses` is the task.
    `test_loss` is empty without `test`.
    """

    weights: Array
    status: Status
    task_losses: Array = field(default_factory=lambda: np.empty(0))
    test_loss: Array = field(default_factory=lambda: np.empty(0))
    steps: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
