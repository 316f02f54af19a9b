"""What `follow` returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._record import Array, Choice, Record, stack
from ._results import Status

__all__ = ["Branch", "BranchEvent", "EventKind"]


class EventKind(Choice):
    """At a fold the parameter turns and the index changes. At a branch point another branch crosses."""

    fold = "fold"
    branch = "branch"


@dataclass(repr=False, eq=False)
class BranchEvent(Record):
    """A fold or a branch point. The `directions` lose their curvature there, and are orthonormal."""

    parameter: float
    point: Array
    loss: float
    directions: Array
    kind: EventKind

    def __post_init__(self) -> None:
        self.directions = stack(self.directions, self.point)


@dataclass(repr=False, eq=False)
class Branch(Record):
    """A curve of critical points, with an entry for each step and event. `indices` count negative eigenvalues.

    Unless `status` is `completed`, `reason` says why it did not reach `stop`.
    """

    parameters: Array
    points: Array
    losses: Array
    indices: NDArray[np.int64]
    events: list[BranchEvent]
    status: Status
    reason: str

    def __post_init__(self) -> None:
        self.parameters = np.asarray(self.parameters, dtype=float)
        self.points = np.asarray(self.points, dtype=float) if len(self.points) else np.zeros((0, 0, 0))
        self.losses = np.asarray(self.losses, dtype=float)
        self.indices = np.asarray(self.indices, dtype=np.int64)
