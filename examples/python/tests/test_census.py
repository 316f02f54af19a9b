"""What a census counts, which ends it takes for one, and which shards it joins."""

import dataclasses
import pickle
from types import SimpleNamespace
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from popgrad import (
    GaussianInputs,
    Hermite,
    Kind,
    Landscape,
    Network,
    NetworkLandscape,
    Polynomial,
    Status,
    Trained,
    TrustRegion,
    census,
    merge,
    with_weight_decay,
)

SQUARE = Polynomial([0, 0, 1])
BOTH, ALL = Trained(top=True), Trained(top=True, biases=True)


def own(value: Any, derivative: Any, second_derivative: Any) -> Any:
    return SimpleNamespace(value=value, derivative=derivative, second_derivative=second_derivative, vectorized=True)


def counts(found: popgrad.Census) -> tuple[int, int, int, int]:
    return found.global_, found.lowest, found.spurious, found.unfinished


class Wells:
    """1 + (x² − 1)² + tilt · x."""

    def __init__(self, tilt: float = 0, level: float = 1) -> None:
        self.tilt, self.level = tilt, level

    def loss(self, x: Any) -> Any:
        return np.sum(self.level + (x**2 - 1) ** 2 + self.tilt * x)

    def gradient(self, x: Any) -> Any:
        return 4 * x * (x**2 - 1) + self.tilt

    def hessian(self, x: Any) -> Any:
        return 12 * x**2 - 4


def twice_right_then_left(run: int, generator: Any) -> Any:
    return [-0.9 if run % 3 == 2 else 0.8]


def test_the_best_minimum_of_a_penalised_or_narrow_network_is_not_spurious() -> None:
    assert counts(census(with_weight_decay(Landscape(np.eye(3)), 1e-4), runs=8)) == (0, 8, 0, 0)
    assert counts(census(Landscape(np.eye(3)), students=1, runs=8)) == (0, 8, 0, 0)


def test_the_least_loss_found_is_spurious_where_zero_is_attainable(example: popgrad.BlockPoint) -> None:
    found = census(Landscape(np.eye(6)), runs=2, start=lambda run, generator: popgrad.to_dense(example))
    assert counts(found) == (0, 0, 2, 0)


def test_classes_that_tie_are_all_lowest_and_a_merge_counts_again() -> None:
    plan: dict[str, Any] = {"start": twice_right_then_left}
    tie = census(Wells(), runs=3, **plan)
    assert (len(tie.classes), counts(tie)) == (2, (0, 3, 0, 0))
    tilted = Wells(1e-9)
    first, second = census(tilted, runs=2, **plan), census(tilted, first_run=2, runs=1, **plan)
    assert (counts(first), counts(merge(tilted, first, second))) == ((0, 2, 0, 0), (0, 1, 2, 0))


def test_one_function_with_two_penalties_is_two_classes() -> None:
    # n students that share a teacher of norm 1 pay λ/2n.
    found = census(with_weight_decay(Landscape(np.eye(2)), 1e-6), students=4, runs=20, method=TrustRegion())
    assert_allclose([each.loss for each in found.classes], [1e-6 / 2, 1e-6 * (1 / 6 + 1 / 2)], rtol=1e-4)


def test_a_small_penalty_does_not_hide_beside_a_large_loss() -> None:
    # The output bias adds a constant that no student can learn.
    wide = NetworkLandscape(Network(np.eye(2), output_bias=1e-2), popgrad.Erf(), BOTH)
    landscape = with_weight_decay(wide, popgrad.LayerDecay(top=1e-9))
    starts = [np.r_[np.eye(2)[:, [0, 0, 1, 1]], [[0.5] * 4]], np.r_[np.eye(2)[:, [0, 0, 0, 1]], [[1 / 3] * 3 + [1]]]]
    found = census(landscape, runs=2, start=lambda run, generator: starts[run], method=TrustRegion())
    assert_allclose([each.loss - 5e-5 for each in found.classes], [1e-9 / 2, 1e-9 * 2 / 3], rtol=1e-3)


ROTATED = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 3)))[0]


@pytest.mark.parametrize(
    ("landscape", "students", "loss"),
    [
        # With E = W Wᵀ − A, J = tr E² + (tr E)²/2. So W Wᵀ is 1 + (M − K)/(K + 2) times a projection.
        (NetworkLandscape(Network(np.eye(5, 3)), SQUARE), 2, 1 + 1 / 4),
        (NetworkLandscape(Network(ROTATED), SQUARE), 1, 2 + 4 / 3),
        (NetworkLandscape(Network(ROTATED), own(np.square, lambda z: 2 * z, lambda z: 2)), 1, 2 + 4 / 3),
        (NetworkLandscape(Network(np.eye(4, 3)), SQUARE, BOTH), 2, 1 + 1 / 4),
        # With the optimal output bias J = tr E², and the students keep the largest eigenvalues.
        (NetworkLandscape(Network(np.diag([3, 2, 1]) / 3), Hermite([0, 0, 1]), output_bias="optimal"), 2, 1 / 81),
        # The teacher t = |x|² − 1 has E t² = 10 and E t |x₁| = 3 √(2/π).
        (
            NetworkLandscape(Network(np.eye(3), output_bias=-1), popgrad.Abs(), teacher_activation=SQUARE),
            1,
            5 - 9 / np.pi,
        ),
    ],
)
def test_rotations_that_keep_a_quadratic_leave_one_minimum(landscape: Any, students: int, loss: float) -> None:
    def start(run: int, generator: Any) -> Any:
        return np.abs(generator.normal(size=(landscape.rows, students))) / 2

    (found,) = census(landscape, students=students, runs=5, start=start, method=TrustRegion()).classes
    assert (found.kind, found.loss) == (Kind.local_minimum, pytest.approx(loss, rel=1e-10))


@pytest.mark.parametrize("decay", [0, 0.05])
@pytest.mark.parametrize(
    "landscape",
    [
        NetworkLandscape(Network(ROTATED), Polynomial([0, 0.5, 1])),
        NetworkLandscape(Network(ROTATED), Hermite([0, 0, 1]), BOTH),
        NetworkLandscape(Network(np.eye(4), top=[1, 1, 1, -2], biases=[0, 0, 0, 1]), SQUARE, ALL),
        NetworkLandscape(Network(ROTATED), SQUARE, inputs=GaussianInputs([0.5, 0, 0, 0], 2 * np.eye(4))),
        NetworkLandscape(Network(np.eye(3)), SQUARE, teacher_activation=popgrad.Abs()),
        NetworkLandscape(Network(np.eye(3)), popgrad.Gelu(), teacher_activation=SQUARE),
    ],
)
def test_a_quadratic_has_as_many_flat_directions_as_zero_eigenvalues(landscape: Any, decay: float) -> None:
    wrapped = with_weight_decay(landscape, decay)
    start = np.abs(popgrad.census_start(wrapped, 0, students=2))
    found = popgrad.classify(wrapped, popgrad.descend(wrapped, start, method=TrustRegion()).point)
    assert found.kind == Kind.local_minimum and abs(found.eigenvalues[0]) < 1e-9
    claims = {each.name: each.finding for each in popgrad.check_landscape(wrapped, found.point).claims}
    assert claims["flat_directions"] == popgrad.Finding.holds


def test_critical_points_of_equal_loss_that_no_rotation_joins_stay_apart() -> None:
    # A is diag(1, −1), and a student with a trained top weight fits either axis.
    landscape = NetworkLandscape(Network(np.eye(2), top=[1, -1]), SQUARE, BOTH)
    found = census(landscape, runs=2, start=lambda run, generator: [[1, 0, 1], [0, 1, -1]][run], method=TrustRegion())
    assert len(found.classes) == 2 and found.lowest == 2


TANH = own(np.tanh, lambda z: 1 - np.tanh(z) ** 2, lambda z: -2 * np.tanh(z) * (1 - np.tanh(z) ** 2))
COSINE = own(np.cos, lambda z: -np.sin(z), lambda z: -np.cos(z))
RAISED = own(lambda z: 1 + np.tanh(z), TANH.derivative, TANH.second_derivative)


@pytest.mark.parametrize(("activation", "sign"), [(TANH, -1), (COSINE, 1), (RAISED, -1)])
def test_a_flipped_neuron_of_an_own_activation_is_the_same_class(activation: Any, sign: int) -> None:
    # The teachers' biases differ from 0, so that no reflection of the inputs does the flip.
    teacher = Network(np.eye(3), top=[1, 1, 2], biases=[0.3, 0.3, 0.1])
    landscape = NetworkLandscape(teacher, activation, ALL, output_bias="optimal")
    start = np.array([[1, 0], [0.1, 0.1], [0, 1], [1, 2], [0.3, 0.1]])
    end = popgrad.descend(landscape, start, method=TrustRegion()).point
    flipped = end[[1, 0, 2, 3, 4]]
    flipped[:, 1] *= [-1, -1, -1, sign, -1]
    assert landscape.loss(flipped) == pytest.approx(landscape.loss(end), rel=1e-9)
    found = census(landscape, runs=2, start=lambda run, generator: [end, flipped][run], method=TrustRegion())
    assert [each.count for each in found.classes] == [2]


@pytest.mark.parametrize(
    "other",
    [
        {"inputs": GaussianInputs([1, 0], np.diag([1, 3 + 1e-6]))},
        {"inputs": GaussianInputs([0, 1], np.diag([1, 3]))},
        {"activation": COSINE},
        {"student": Network(top=[1, 1.001])},
    ],
)
def test_shards_of_different_landscapes_do_not_merge(other: dict[str, Any]) -> None:
    usual = {"activation": TANH, "inputs": GaussianInputs([1, 0], np.diag([1, 3])), "student": Network(top=[1, 1])}
    first, second = (NetworkLandscape(Network(np.eye(2)), **each) for each in (usual, usual | other))
    begun = census(first, runs=1, max_steps=0)
    assert merge(first, begun, census(first, first_run=1, runs=1, max_steps=0)).runs == 2
    with pytest.raises(ValueError, match="landscape"):
        merge(first, begun, census(second, first_run=1, runs=1, max_steps=0))


def test_shards_of_a_build_that_rounds_differently_merge() -> None:
    landscape = Landscape(ROTATED)
    first, second = census(landscape, runs=2), census(Landscape(np.nextafter(ROTATED, 1)), first_run=2, runs=2)
    second.class_tolerance *= 1 + 1e-15
    second.plan.gradient_tolerance *= 1 + 2e-15
    assert merge(landscape, first, second).global_ == 4
    with pytest.raises(ValueError, match="class_tolerance"):
        merge(landscape, first, dataclasses.replace(second, class_tolerance=1e-4))


def test_a_census_with_no_hessian_keeps_its_runs() -> None:
    class Blind(Wells):
        def hessian(self, x: Any) -> Any:
            raise NotImplementedError

    found = census(Blind(), runs=3, start=twice_right_then_left)
    assert [(each.count, each.kind) for each in found.classes] == [(2, Kind.unclassified), (1, Kind.unclassified)]
    assert_allclose([each.loss for each in found.classes], 1)
    assert "no Hessian" in found.reason and np.isnan(found.classes[0].smallest_eigenvalue)
    with pytest.raises(NotImplementedError):
        popgrad.classify(Blind(), [1])


@pytest.mark.parametrize("shortcuts", [True, False])
def test_every_end_is_kept_with_its_class_through_a_merge(shortcuts: bool) -> None:
    landscape = Landscape(np.eye(8))
    plan: dict[str, Any] = {"step": 0.4, "max_steps": 2500, "shortcuts": shortcuts, "threads": 2}
    whole = census(landscape, runs=24, keep_ends=True, **plan)
    assert dataclasses.replace(whole, ends=[]) == census(landscape, runs=24, **plan)
    indices = [each.class_index for each in whole.ends]
    assert len(whole.classes) > 1
    assert [indices.count(n) for n in range(-1, len(whole.classes))] == [whole.unfinished] + [
        each.count for each in whole.classes
    ]
    for end in whole.ends:
        assert end.loss == pytest.approx(landscape.loss(end.point), abs=1e-13)
        assert end.class_index < 0 or end.loss == pytest.approx(whole.classes[end.class_index].loss, abs=1e-11)

    late = census(landscape, first_run=10, runs=14, keep_ends=True, **plan)
    assert (
        merge(landscape, pickle.loads(pickle.dumps(late)), census(landscape, runs=10, keep_ends=True, **plan)) == whole
    )
    with pytest.raises(ValueError, match="both shards must have keep_ends"):
        merge(landscape, census(landscape, runs=10, **plan), late)


@pytest.mark.parametrize("plan", [{}, {"max_steps": 3}, {"step": 50}, {"loss_target": 1e-3}])
def test_without_shortcuts_an_end_is_that_of_descend(plan: dict[str, Any]) -> None:
    landscape = Landscape(np.eye(3))
    end = census(landscape, first_run=4, runs=2, shortcuts=False, keep_ends=True, **plan).ends[1]
    alone = popgrad.descend(landscape, popgrad.census_start(landscape, 5), **plan)
    assert (end.status, end.reason, end.loss) == (alone.status, alone.reason, alone.loss)
    assert (end.class_index < 0) == (alone.status in (Status.step_limit, Status.diverged))
    assert_array_equal(end.point, alone.point)


def test_too_many_ends_are_refused_at_once() -> None:
    with pytest.raises(ValueError, match="ends that are kept"):
        census(Landscape(np.eye(3)), runs=10**12, keep_ends=True)
