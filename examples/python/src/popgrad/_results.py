"""What the solvers, the block calls and the certificates return."""

import math
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from . import _core
from ._arguments import BlockPoint, Network
from ._record import Array, Choice, Record, Verbatim, describe, digits, stack

__all__ = [
    "Barrier",
    "BlockForm",
    "BlockNewton",
    "Census",
    "CensusPlan",
    "Certificate",
    "Classification",
    "Descent",
    "Eigenvalue",
    "EndClass",
    "Family",
    "FamilyMember",
    "FamilyTurn",
    "Flow",
    "Kind",
    "Modes",
    "Newton",
    "RunEnd",
    "Share",
    "Split",
    "Status",
    "Verdict",
]


class Status(Choice):
    """Why a solver stopped."""

    converged = "converged"
    reached_target = "reached_target"
    completed = "completed"
    step_limit = "step_limit"
    diverged = "diverged"
    zero_neuron = "zero_neuron"
    stopped = "stopped"
    lost = "lost"
    unresolved = "unresolved"
    no_saddle = "no_saddle"
    unbounded = "unbounded"
    turned_back = "turned_back"
    closed_loop = "closed_loop"


class Kind(Choice):
    """What `classify` found. A minimum of positive loss is spurious where zero loss is known to be attainable."""

    global_minimum = "global_minimum"
    spurious_minimum = "spurious_minimum"
    local_minimum = "local_minimum"
    saddle = "saddle"
    degenerate = "degenerate"
    nonsmooth = "nonsmooth"
    not_critical = "not_critical"
    below_target = "below_target"
    unclassified = "unclassified"


class Verdict(Choice):
    """What `certify` proved. `undecided` claims nothing."""

    strict_minimum = "strict_minimum"
    saddle = "saddle"
    undecided = "undecided"
    minimum_manifold = "minimum_manifold"
    global_minimum = "global_minimum"


@dataclass(repr=False, eq=False)
class Descent(Record):
    """Where `descend` stopped. If it diverged, `point` is the start. `reason` says why it did not converge.

    `losses[n]` and `points[n]` are those after `record_steps[n]` steps, as far as it came.
    """

    point: Array
    loss: float
    gradient_norm: float
    steps: int
    status: Status
    reason: str = ""
    losses: Array = field(default_factory=lambda: np.zeros(0))
    points: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))
    record_steps: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.losses = np.asarray(self.losses, dtype=float)
        self.points = stack(self.points, self.point)

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        self.__post_init__()


@dataclass(repr=False, eq=False)
class Flow(Record):
    """`points[n]` is the point at `times[n]`, as far as the flow came. `neuron` is one that reached zero, or -1.

    `losses[n]` is its loss. If `status` is `unbounded`, `reason` says which neurons leave for infinity, and how.
    """

    points: Array
    last_point: Array
    last_time: float
    steps: int
    neuron: int
    status: Status
    times: Array = field(default_factory=lambda: np.zeros(0))
    losses: Array = field(default_factory=lambda: np.zeros(0))
    reason: str = ""

    def __post_init__(self) -> None:
        self.points = stack(self.points, self.last_point)
        self.times = np.asarray(self.times, dtype=float)
        self.losses = np.asarray(self.losses, dtype=float)


@dataclass(repr=False, eq=False)
class Classification(Record):
    """The polished point and its kind, with the Hessian's eigenvalues, ascending; if `is_partial`, only the lowest.

    `moved` is the largest share of its length by which a neuron moved from the point given.
    """

    point: Array
    loss: float
    gradient_norm: float
    eigenvalues: Array
    kind: Kind
    is_partial: bool = False
    moved: float = np.nan


@dataclass(repr=False, eq=False)
class Modes(Record):
    """The Hessian's lowest eigenvalues, ascending. `directions[n]` is shaped like the point, and has the norm 1.

    The Hessian has an eigenvalue within `residuals[n]` of `eigenvalues[n]`.
    """

    eigenvalues: Array
    directions: Array
    residuals: Array
    status: Status

    def __post_init__(self) -> None:
        self.directions = np.asarray(self.directions, dtype=float)


@dataclass(repr=False, eq=False)
class Newton(Record):
    """A critical point with `index` negative eigenvalues, if `status` is `converged`; else that of least gradient.

    `moved` is the largest share of its length by which a neuron moved from the point given.
    """

    point: Array
    loss: float
    gradient_norm: float
    index: int
    status: Status
    moved: float = np.nan


@dataclass(repr=False, eq=False)
class Split(Record):
    """The point with the second half of `neuron` as a last column; if `neuron` is -1, the point given.

    Halves that move by ±t · `direction` change the loss by t² · `eigenvalue` / 2.
    """

    point: Array
    loss: float
    neuron: int
    eigenvalue: float
    direction: Array


@dataclass(repr=False, eq=False)
class Barrier(Record):
    """A path with its `losses`, and its `saddles` of index 1. `saddle` is its top, `height` above the start.

    Unless `status` is `converged`, that top is no saddle, and `reason` says why.
    """

    saddle: Array
    height: float
    path: Array
    losses: Array
    saddles: Array
    status: Status
    reason: str

    def __post_init__(self) -> None:
        self.path = stack(self.path, self.saddle)
        self.losses = np.asarray(self.losses, dtype=float)
        self.saddles = stack(self.saddles, self.saddle)


@dataclass(repr=False, eq=False)
class Share(Record):
    """A share of runs with its 95% confidence interval, by Wilson's score."""

    estimate: float
    lower: float
    upper: float


@dataclass(repr=False, eq=False)
class EndClass(Record):
    """Ends that differ only by a symmetry. `representative` is the polished end of `run`, the first of them."""

    count: int
    loss: float
    kind: Kind
    smallest_eigenvalue: float
    representative: Array
    run: int


@dataclass(repr=False, eq=False)
class RunEnd(Record):
    """Where one run of a census ended, unpolished. `class_index` is its place in `classes`, or -1 if unfinished."""

    point: Array
    loss: float
    status: Status
    reason: str
    class_index: int


@dataclass(repr=False, eq=False)
class CensusPlan(Record):
    """What decides where a census's runs end, besides its teacher and seed. `students` is 0 if none was recorded."""

    students: int = 0
    step: float = 0.0
    loss_target: float = 0.0
    gradient_tolerance: float = 0.0
    max_steps: int = 0
    shortcuts: bool = True
    own_start: bool = False
    landscape: str = ""
    method: str = "GradientDescent"


@dataclass(repr=False, eq=False)
class Census(Record):
    """The classes by ascending loss, and the counts global_ + lowest + spurious + unfinished = runs.

    global_: reached the target or zero loss.
    lowest: ended at the least loss found, if no run is global and zero loss is not known to be attainable.
    spurious: converged elsewhere.
    unfinished: did not converge; `reason` says why, if that is known. `unbounded` of them leave for infinity.
    ends: with `keep_ends`, entry n is that of run first_run + n.
    probe: the start of a run. By its loss and gradient, `merge` knows the landscape.
    """

    global_: int
    spurious: int
    unfinished: int
    classes: list[EndClass]
    status: Status
    seed: int
    first_run: int
    runs: int
    class_tolerance: float
    teacher: Network = field(default_factory=Network)
    plan: CensusPlan = field(default_factory=CensusPlan)
    reason: str = ""
    lowest: int = 0
    unbounded: int = 0
    ends: list[RunEnd] = field(default_factory=list)
    probe: Array = field(default_factory=lambda: np.zeros((0, 0)))
    probe_loss: float = 0.0
    probe_gradient_norm: float = 0.0

    def share(self, count: int) -> Share:
        """Any count, such as `spurious` or a class's, as a share of the runs. `upper` allows for unfinished ones."""
        return _core._share(self.runs, self.unfinished, count)


@dataclass(repr=False, eq=False)
class BlockForm(Record):
    """to_dense(point) is students[np.ix_(rows, columns)], to within `deviation`."""

    point: BlockPoint
    rows: list[int]
    columns: list[int]
    deviation: float


@dataclass(repr=False, eq=False)
class BlockNewton(Record):
    """What `newton` found: a critical point if `status` is `converged`, and else the point of least gradient."""

    point: BlockPoint
    loss: float
    status: Status


@dataclass(repr=False, eq=False)
class Eigenvalue(Record):
    """A distinct eigenvalue of the Hessian."""

    value: float
    multiplicity: int


@dataclass(repr=False, eq=False)
class FamilyMember(Record):
    """A critical point of a family, at a real width."""

    width: float
    sizes: list[float]
    blocks: Array
    within: Array
    loss: float
    smallest_eigenvalue: float

    def point(self) -> BlockPoint:
        """Raises ValueError unless the width is whole."""
        return _core._member_point(self)


@dataclass(repr=False, eq=False)
class FamilyTurn(Record):
    """A width at which the smallest eigenvalue changes its sign."""

    width: float
    minimum_above: bool


@dataclass(repr=False, eq=False)
class Family(Record):
    """A member for each width that was reached, the turns on the way, and the range that was covered."""

    members: list[FamilyMember]
    turns: list[FamilyTurn]
    lowest_width: float
    highest_width: float
    status: Status


_Center = TypeVar("_Center")


@dataclass(repr=False, eq=False)
class Certificate(Record, Generic[_Center]):
    """A proof about a critical point whose students are each within `radius` of those of `center`.

    The two intervals hold its loss and its Hessian's smallest eigenvalue; for a manifold of minima, the smallest
    across it. `reason` says why a verdict is undecided. `moved` is the farthest that a student of `center` is from the
    one given, as a share of its own size; it is nan in a certificate from before that was recorded. The center prints
    with as many digits as the radius needs.
    """

    verdict: Verdict
    center: _Center
    radius: float
    loss: _core.Interval
    smallest_eigenvalue: _core.Interval
    reason: str
    moved: float = math.nan

    def __repr__(self) -> str:
        center: Any = self.center
        if isinstance(center, BlockPoint):
            error = self.radius / (4 * math.sqrt(sum(center.sizes)))
            parts = {
                "sizes": center.sizes,
                "blocks": digits(center.blocks, error),
                "within": digits(center.within, error),
            }
            return describe("Certificate", **vars(self) | {"center": Verbatim(describe("BlockPoint", **parts))})
        return describe(
            "Certificate", **vars(self) | {"center": digits(center, self.radius / (4 * math.sqrt(len(center))))}
        )
