"""follow, on curves that are known in closed form and on networks."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import popgrad as pg
import pytest
from numpy.polynomial import Polynomial
from popgrad import EventKind, Status
from scipy.optimize import brentq

W = Polynomial([0, 1])


class Separable:
    """Σ Jᵢ(wᵢ), from the polynomials Jᵢ′."""

    def __init__(self, *slopes: Polynomial) -> None:
        self.slopes = slopes

    def loss(self, w: Any) -> float:
        return float(sum(slope.integ()(x) for slope, x in zip(self.slopes, w.ravel())))

    def gradient(self, w: Any) -> Any:
        return np.array([[slope(x)] for slope, x in zip(self.slopes, w.ravel())])

    def hessian(self, w: Any) -> Any:
        return np.diag([slope.deriv()(x) for slope, x in zip(self.slopes, w.ravel())])


def events(branch: pg.Branch) -> list[tuple[str, Any, int]]:
    return [(each.kind.name, pytest.approx(each.parameter, abs=1e-9), len(each.directions)) for each in branch.events]


def stuck(k: int) -> Any:
    six = pg.BlockPoint([5, 1], [[0.986704, 0.224516], [0.308011, -0.601512]], [-0.050413, 0])
    return pg.to_dense(pg.follow_family(six, [k]).members[0].point())


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_a_branch_passes_round_both_folds_of_a_hysteresis(unit: float) -> None:
    branch = pg.follow(lambda s: Separable((W**3 - W - s / unit) * unit), [-1.0], 0, 6 * unit)
    assert branch.status == Status.completed and branch.reason == ""
    assert [each.parameter / unit for each in branch.events] == pytest.approx([2 / 27**0.5, -2 / 27**0.5], abs=1e-10)
    w = branch.points[:, 0, 0]
    assert w**3 - w == pytest.approx(branch.parameters / unit, abs=1e-9)
    assert np.array_equal(branch.indices, 3 * w**2 < 1 - 1e-6)
    assert pickle.loads(pickle.dumps(branch)) == branch


def test_a_branch_that_turns_back_ends_where_it_is_told_or_where_the_landscape_does() -> None:
    def fold(s: float) -> Separable:
        if s < -0.25:
            raise ValueError("s is too low")
        return Separable(W**2 - 1 + s)

    branch = pg.follow(fold, [1.0], 0, 2, back_to=-0.21)
    assert (branch.status, branch.parameters[-1]) == (Status.turned_back, -0.21)
    assert branch.points[-1, 0, 0] == pytest.approx(-1.1, abs=1e-12)
    assert pg.follow(fold, [1.25**0.5], -0.25, 2).parameters[-1] == -0.25
    assert "s is too low" in pg.follow(fold, [1.0], 0, 2).reason
    with pytest.raises(ValueError, match="s is too low"):
        pg.follow(fold, [1.0], 0, -1)


def test_a_closed_loop_is_followed_once() -> None:
    branch = pg.follow(lambda s: Separable(W**2 + s**2 - 1), [1.0], 0, 2)
    assert branch.status == Status.closed_loop and events(branch) == [("fold", 1, 1), ("fold", -1, 1)]


def test_a_ring_between_two_pitchforks_turns_at_branch_points() -> None:
    def ring(s: float) -> Separable:
        return Separable(W * (W**2 + s**2 - 1))

    trunk = pg.follow(ring, [0.0], -2, 2)
    assert events(trunk) == [("branch", -1, 1), ("branch", 1, 1)]
    first = trunk.events[0]
    side = pg.follow(ring, first.point, first.parameter, 2, direction=first.directions[0])
    assert side.status == Status.closed_loop and events(side) == [("branch", 1, 1), ("branch", -1, 1)]
    assert side.points[:, 0, 0] ** 2 + side.parameters**2 == pytest.approx(1, abs=1e-9)


def test_two_curved_branches_cross() -> None:
    def crossing(s: float) -> Separable:
        return Separable((W - np.sin(3 * s - 1)) * (W + (s - 1 / 3) * np.exp(s)))

    branch = pg.follow(crossing, [np.sin(-1)], 0, 0.8)
    assert events(branch) == [("branch", 1 / 3, 1)]
    assert branch.points[:, 0, 0] == pytest.approx(np.sin(3 * branch.parameters - 1), abs=1e-8)
    event = branch.events[0]
    other = pg.follow(crossing, event.point, event.parameter, 0.8, direction=-event.directions[0])
    assert other.points[-1, 0, 0] == pytest.approx(-(0.8 - 1 / 3) * np.exp(0.8), abs=1e-12)


def test_a_new_branch_may_first_go_away_from_stop() -> None:
    branch = pg.follow(lambda s: Separable(W * (W**4 - W**2 - s)), [0.0], 0, 2, direction=[1.0])
    assert branch.status == Status.completed and events(branch) == [("fold", -0.25, 1)]
    assert branch.points[-1, 0, 0] == pytest.approx(2**0.5, abs=1e-12)


@pytest.mark.parametrize("apart", [0, 1e-2, 1e-4, 1e-6])
def test_eigenvalues_that_cross_together_or_nearly_are_told_apart_beside_a_flat_direction(apart: float) -> None:
    branch = pg.follow(
        lambda s: Separable(W * (0.3 - s), W * (0.3 - s), W * (0.3 + apart - s), 0 * W), np.zeros(4), 0, 1
    )
    assert events(branch) == ([("branch", 0.3, 2), ("branch", 0.3 + apart, 1)] if apart else [("branch", 0.3, 3)])
    assert all(abs(each.directions[:, 3]).max() < 1e-9 for each in branch.events)
    assert branch.indices[-1] == 3


@pytest.mark.parametrize("imperfection", [1e-3, 1e-5, 1e-7])
def test_an_imperfect_pitchfork_is_not_jumped(imperfection: float) -> None:
    branch = pg.follow(lambda s: Separable(W**3 - s * W - imperfection), [imperfection], -1, 1)
    assert branch.events == [] and branch.points[-1, 0, 0] == pytest.approx(1, abs=1e-3)


def test_weights_that_leave_for_infinity_and_a_neuron_that_vanishes_end_a_branch() -> None:
    away = pg.follow(lambda s: Separable(s * W - 1), [1.0], 1, -1)
    assert away.status == Status.unbounded and 0 < away.parameters[-1] < 0.01

    # Under a decay λ of both layers, one ReLU student has |w|² = a² = 1 − 2λ.
    both = pg.NetworkLandscape(pg.Network(np.eye(2, 1)), pg.Relu(), pg.Trained(top=True))
    gone = pg.follow(lambda decay: pg.with_weight_decay(both, decay), [0.9, 0, 0.9], 0.1, 1)
    assert gone.status == Status.zero_neuron and "neuron 0" in gone.reason and gone.events == []
    assert gone.points[:, 2, 0] ** 2 == pytest.approx(1 - 2 * gone.parameters, abs=1e-9)
    assert gone.parameters[-1] == pytest.approx(0.5, abs=1e-3)


def test_a_start_may_have_a_symmetry_that_the_parameter_breaks() -> None:
    both = pg.NetworkLandscape(pg.Network(np.eye(2, 1)), pg.Relu(), pg.Trained(top=True))
    branch = pg.follow(lambda decay: pg.with_weight_decay(both, decay), [1.25, 0, 0.8], 0, 0.25)
    assert branch.status == Status.completed and branch.events == []
    assert branch.points[-1, :, 0] == pytest.approx([0.5**0.5, 0, 0.5**0.5], abs=1e-10)


@pytest.mark.parametrize("wrap", [lambda inner: inner, pg.on_sphere], ids=["free", "sphere"])
def test_a_fold_of_a_network_is_where_newtons_method_says(wrap: Callable[[Any], Any]) -> None:
    """Two spare dimensions and trained top weights add flat directions."""

    def turned(angle: float) -> Any:
        teachers = np.eye(9, 7)
        teachers[[0, 6], 6] = np.sin(angle), np.cos(angle)
        return wrap(pg.NetworkLandscape(pg.Network(teachers), pg.Relu(), pg.Trained(top=True)))

    weights = np.r_[stuck(7), np.zeros((2, 7))]
    norms = np.linalg.norm(weights, axis=0)
    branch = pg.follow(turned, np.r_[weights / norms, [norms]], 0, 0.3, back_to=0)
    fold = branch.events[0]
    assert fold.kind == EventKind.fold and branch.status == Status.turned_back
    landscape = turned(fold.parameter)
    assert abs(landscape.gradient(fold.point)).max() < 1e-10
    assert abs(landscape.hessian_times(fold.point, fold.directions[0])).max() < 1e-8
    for n in (3, -1):
        assert pg.newton(turned(branch.parameters[n]), branch.points[n]).index == branch.indices[n] == (n < 0)


def test_a_fourfold_eigenvalue_crosses_and_its_first_direction_starts_a_branch() -> None:
    def decayed(decay: float) -> Any:
        return pg.with_weight_decay(pg.Landscape(np.eye(6)), decay)

    def least(decay: float) -> float:
        """Newton's method among the points that permuting five neurons keeps, where the Hessian is regular."""
        groups = np.arange(6) // 5
        labels = (2 * groups[:, None] + groups + 4 * np.eye(6, dtype=int)).ravel(order="F")
        basis, point = 1.0 * (labels[:, None] == np.unique(labels)), stuck(6)
        for _ in range(8):
            hessian, gradient = decayed(decay).hessian(point), decayed(decay).gradient(point).ravel(order="F")
            point -= (basis @ np.linalg.solve(basis.T @ hessian @ basis, basis.T @ gradient)).reshape(6, 6, order="F")
        return float(np.linalg.eigvalsh(hessian)[0])

    branch = pg.follow(decayed, stuck(6), 0, 0.09)
    assert events(branch)[0] == ("branch", brentq(least, 0.05, 0.09, xtol=1e-13), 4)
    event = branch.events[0]
    side = pg.follow(decayed, event.point, event.parameter, 0.05, direction=event.directions[0], max_steps=12)
    assert side.status == Status.step_limit and len(side.points) >= 14
    assert np.sum((side.points[-1] - event.point) * event.directions[0]) > 0.003
    assert abs(decayed(side.parameters[-1]).gradient(side.points[-1])).max() < 1e-12


def test_a_start_far_from_any_critical_point_is_lost_and_bad_arguments_are_refused() -> None:
    def bowl(s: float) -> Separable:
        return Separable(W - s)

    lost = pg.follow(bowl, [5.0], 0, 1)
    assert lost.status == Status.lost and "near the start" in lost.reason and len(lost.points) == 0
    assert pg.follow(bowl, [0.0], 0, 1, progress=lambda *_: False).status == Status.stopped
    for message, arguments in {
        "stop is 0": (bowl, [0.0], 0, 0),
        "start is nan": (bowl, [0.0], np.nan, 1),
        "direction is zero": (bowl, [0.0], 0, 1, [0.0]),
        "direction": (bowl, [0.0], 0, 1, [1.0, 1.0]),
        "make_landscape": (bowl(0), [0.0], 0, 1),
        "the result of make_landscape": (lambda s: s, [0.0], 0, 1),
    }.items():
        with pytest.raises(ValueError, match=f"follow: {message}"):
            pg.follow(*arguments)


def test_a_start_on_a_samples_kink_is_named_as_the_cause() -> None:
    """The minimum is at (0, 3/2), where the first sample's pre-activation is 0."""
    samples = pg.EmpiricalLandscape([[1, 0], [1, 1], [0, 1]], [-1, 2, 1])
    branch = pg.follow(lambda decay: pg.with_weight_decay(samples, decay), [0, 1.5], 0, 0.1)
    assert branch.status == Status.lost and "on a sample's kink" in branch.reason
