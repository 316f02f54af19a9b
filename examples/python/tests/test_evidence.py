"""A kind or a status says no more than the evidence allows, and no less."""

import math
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_equal
from popgrad import Kind, Network, NetworkLandscape, Status, Trained

BOTH, ALL = Trained(top=True), Trained(top=True, biases=True)


class Curve:
    """A polynomial of x − 1 in the first entry, and a bowl in the second."""

    def __init__(self, *coefficients: float) -> None:
        self.f = np.polynomial.Polynomial(coefficients)

    def loss(self, w: Any) -> Any:
        return self.f(w[0, 0] - 1) + (w[1, 0] - 1) ** 2 / 2

    def gradient(self, w: Any) -> Any:
        return np.array([[self.f.deriv()(w[0, 0] - 1)], [w[1, 0] - 1]])

    def hessian(self, w: Any) -> Any:
        return np.diag([self.f.deriv(2)(w[0, 0] - 1), 1])


def on_sphere(degree: int, dimension: int = 2) -> Any:
    """J = 1 − mᵏ for the overlap m, so m′ = k mᵏ⁻¹ (1 − m²)."""
    activation = popgrad.Hermite([0] * degree + [math.factorial(degree) ** -0.5])
    return popgrad.on_sphere(NetworkLandscape(Network(np.eye(dimension, 1)), activation))


def softplus_on(teacher: Any) -> Any:
    return NetworkLandscape(
        Network(np.eye(2, 1)), popgrad.Softplus(), ALL, output_bias="optimal", teacher_activation=teacher
    )


@pytest.mark.parametrize("length", [500, 1e5, 1e8])
def test_a_long_neuron_lets_no_other_roam(length: float) -> None:
    landscape = popgrad.Landscape(np.diag([length, 1, 1]))
    far = np.array([[length, 0, 0, 0], [0, 2, 0.1, 0.9], [0, 0.3, 2, 1]])
    found = popgrad.classify(landscape, far)
    assert (found.kind, found.moved) == (Kind.not_critical, 0)
    assert popgrad.newton(landscape, far, radius=0.05).moved <= 0.05 * (1 + 1e-9)


def test_the_move_is_reported_as_a_share_of_the_neuron_that_moved_most() -> None:
    landscape, start = popgrad.Landscape(np.diag([500.0, 1])), np.diag([500.5, 1.005])
    assert popgrad.classify(landscape, start).kind == Kind.global_minimum
    for found in (popgrad.classify(landscape, start), popgrad.newton(landscape, start)):
        assert found.moved == pytest.approx(0.005 / 1.005)


@pytest.mark.parametrize("overlap", [-1e-4, -2e-8, 2e-8, 1e-4])
@pytest.mark.parametrize("degree", [3, 4, 5])
def test_a_curvature_that_the_third_derivative_undoes_has_no_sign(degree: int, overlap: float) -> None:
    point = np.r_[overlap, np.full(4, 0.5)]
    assert popgrad.classify(on_sphere(degree, 5), point).kind == Kind.degenerate
    assert popgrad.newton(on_sphere(degree, 5), point).index == 0


@pytest.mark.parametrize(("curvature", "kind"), [(1e-9, Kind.local_minimum), (-1e-9, Kind.saddle)])
def test_a_small_curvature_has_a_sign_if_the_third_derivative_is_smaller(curvature: float, kind: Kind) -> None:
    assert popgrad.classify(Curve(1, 0, curvature, 1e-6), [1, 1]).kind == kind
    assert popgrad.newton(Curve(1, 0, curvature, 1e-6), [1, 1]).index == (curvature < 0)
    assert popgrad.classify(Curve(1, 0, curvature, 1), [1, 1]).kind == Kind.degenerate


@pytest.mark.parametrize("k", [128, 300])
def test_one_erf_student_on_many_teachers_is_a_minimum(k: int) -> None:
    """Şimşek and others (2023). The least eigenvalue falls like 1/k³."""
    landscape = NetworkLandscape(Network(np.eye(k)), popgrad.Erf(), BOTH)
    assert popgrad.classify(landscape, np.r_[np.full(k, (k * (2 * k - 1)) ** -0.5), k]).kind == Kind.local_minimum


@pytest.mark.parametrize(
    ("coefficients", "kind"),
    [
        ((0, 0, 1), Kind.global_minimum),
        ((0, 0, 0, 0, 1), Kind.global_minimum),
        ((0, 0, -1, 0, 1), Kind.saddle),
        ((0, 0, 0, 1), Kind.degenerate),
        ((0, 0, 1, -3, 1), Kind.local_minimum),
    ],
)
def test_a_loss_of_zero_is_not_global_beside_negative_ones(coefficients: Any, kind: Kind) -> None:
    assert popgrad.classify(Curve(*coefficients), [1, 1]).kind == kind


def test_a_trust_region_leaves_a_saddle_of_zero_loss() -> None:
    end = popgrad.descend(Curve(0, 0, -1, 0, 1), [1, 1], method=popgrad.TrustRegion())
    assert end.loss == pytest.approx(-0.25)


def test_a_neuron_that_descent_left_beside_its_kink_is_judged_at_the_kink() -> None:
    random = np.random.default_rng(761)
    teachers, students = random.integers(2, 5), random.integers(2, 6)
    fixed = Network(top=random.choice([1.0, -1.0], students))
    landscape = NetworkLandscape(Network(np.eye(4, teachers)), popgrad.Relu(), Trained(biases=True), fixed)
    end = popgrad.descend(landscape, random.normal(size=(5, students)) / 2, method=popgrad.TrustRegion())
    shortest = np.eye(students)[np.argmin(np.linalg.norm(end.point, axis=0))]
    assert min(landscape.loss(end.point + 1e-6 * np.outer(u, shortest)) for u in random.normal(size=(500, 5))) < (
        end.loss - 1e-10
    )
    assert popgrad.classify(landscape, end.point).kind == Kind.nonsmooth


@pytest.mark.parametrize(("decay", "kind"), [(0.51, Kind.local_minimum), (0.49, Kind.nonsmooth)])
def test_the_zero_network_is_a_minimum_once_the_decay_exceeds_the_teachers_pull(decay: float, kind: Kind) -> None:
    """Along the teacher, J = (a w − 1)²/4 + λ (w² + a²)/2."""
    landscape = popgrad.with_weight_decay(NetworkLandscape(Network(np.eye(5, 1)), popgrad.Relu(), BOTH), decay)
    assert popgrad.classify(landscape, np.zeros((6, 2))).kind == kind


def test_a_decayed_zero_neuron_is_no_minimum_while_a_teacher_is_left() -> None:
    for teachers, kind in ((1, Kind.local_minimum), (2, Kind.nonsmooth)):
        plain = NetworkLandscape(Network(np.eye(3, teachers)), popgrad.Relu(), BOTH)
        landscape = popgrad.with_weight_decay(plain, 0.01)
        live = popgrad.descend(landscape, [1, 0.5, 0, 1], method=popgrad.TrustRegion()).point
        assert popgrad.classify(landscape, np.c_[live, np.zeros(4)]).kind == kind


def test_a_zero_neuron_beside_a_perfect_fit_is_global() -> None:
    assert popgrad.classify(popgrad.Landscape(np.eye(2)), np.eye(2, 3)).kind == Kind.global_minimum


def test_weights_that_no_input_reaches_are_flat() -> None:
    inputs = popgrad.GaussianInputs(covariance=np.diag([1.0, 2, 0, 0]))
    landscape = NetworkLandscape(Network(np.eye(4, 2)), inputs=inputs)
    assert popgrad.classify(landscape, popgrad.descend(landscape, [1, 0.8, 0.1, 0.2]).point).kind == Kind.local_minimum


def test_a_vanished_neuron_has_no_rotations() -> None:
    """The decay cancels the teacher's pull on a zero erf student, so the loss is of fourth order along the teacher."""
    plain = NetworkLandscape(Network(np.eye(3, 1)), popgrad.Erf(), BOTH)
    landscape = popgrad.with_weight_decay(plain, -plain.hessian(np.zeros(4))[0, 3])
    assert popgrad.classify(landscape, [0, 1e-14, 0, 0]).kind == Kind.degenerate


def test_a_minimum_is_named_from_products_beyond_any_number_of_flat_directions() -> None:
    """Each of the 128 neurons can be rescaled."""
    k = 128
    landscape = NetworkLandscape(Network(np.eye(k + 1)), popgrad.Relu(), BOTH)
    start = np.r_[np.eye(k + 1, k) + np.eye(k + 1)[:, [-1]] / k, np.ones((1, k))]
    start[:, -1] = np.r_[np.zeros(k - 1), 1, 1, 1]
    found = popgrad.classify(landscape, popgrad.descend(landscape, start, method=popgrad.TrustRegion()).point)
    assert (found.is_partial, found.kind) == (True, Kind.local_minimum)


@pytest.mark.parametrize(
    "method", [popgrad.GradientDescent(), popgrad.Momentum(), popgrad.GradientFlow(), popgrad.TrustRegion()]
)
def test_a_merging_pair_leaves_for_infinity(method: Any) -> None:
    """tanh is no finite sum of softplus neurons, but the limit of their difference quotient."""
    start = [[2, 2], [0, 0.1], [1, -1], [1, -1]]
    end = popgrad.descend(softplus_on(popgrad.Tanh()), start, method=method, max_steps=20_000)
    assert end.status == Status.unbounded
    assert "in neuron 0 the top weight goes to +infinity; in neuron 1 the top weight goes to -infinity" in end.reason
    assert "neurons 0 and 1 merge" in end.reason


@pytest.mark.parametrize("method", [popgrad.Adam(), popgrad.GradientFlow(), popgrad.TrustRegion()])
def test_a_softplus_bias_leaves_for_infinity_to_make_a_line(method: Any) -> None:
    landscape = softplus_on(popgrad.Polynomial([0, 1]))
    end = popgrad.descend(landscape, [1, 0.1, 1, 1], method=method, step=0.01, max_steps=3000)
    assert end.status == Status.unbounded
    assert "the bias goes to +infinity" in end.reason


def test_a_flow_and_a_census_know_a_channel() -> None:
    landscape = softplus_on(popgrad.Polynomial([0, 1]))
    path = popgrad.flow(landscape, [1, 0.1, 1, 1], [1, 1e300], tolerance=1e-8)
    assert (path.status, len(path.points)) == (Status.unbounded, 1)
    assert "neuron 0" in path.reason
    found = popgrad.census(landscape, runs=2, method=popgrad.TrustRegion(), start=lambda run, _: [1, 0.1, 1, 1 + run])
    assert (found.global_, found.classes) == (0, [])


def test_the_lanes_of_a_census_know_a_channel() -> None:
    landscape = NetworkLandscape(Network([[0.5, 1, 2]], top=[2, -2.6, 0.4]), popgrad.Erf(), BOTH)
    for shortcuts in (True, False):
        found = popgrad.census(landscape, students=2, runs=4, max_steps=3000, shortcuts=shortcuts)
        assert "neurons 0 and 1 merge" in found.reason


def test_a_far_minimum_and_a_manifold_of_minima_are_no_channels() -> None:
    far = NetworkLandscape(Network(np.eye(1) / 40, top=[40.0]), popgrad.Erf(), BOTH)
    assert popgrad.descend(far, [0.5, 2], step=0.01, max_steps=2000).status == Status.step_limit
    # Quadratic neurons of opposite signs keep w₁w₁ᵀ − w₂w₂ᵀ along a hyperbola.
    teacher, signs = Network(np.eye(3), top=[1, -1, 0.1]), Network(top=[1.0, -1])
    level = NetworkLandscape(teacher, popgrad.Hermite([0, 0, 1]), student=signs, output_bias="optimal")
    start = [[np.cosh(2), np.sinh(2)], [np.sinh(2), np.cosh(2)], [0.01, 0]]
    assert popgrad.descend(level, start, method=popgrad.TrustRegion()).status == Status.converged


@pytest.mark.parametrize(("degree", "overlap"), [(6, 1e-3), (6, 5e-4), (8, 6e-3)])
def test_a_slow_passage_is_no_rest(degree: int, overlap: float) -> None:
    escape = overlap ** (2 - degree) / (degree * (degree - 2))
    start, times = [overlap, np.sqrt(1 - overlap**2)], escape * np.array([0.98, 1.02])
    path = popgrad.flow(on_sphere(degree), start, times)
    limit = popgrad.sgd_limit(on_sphere(degree), start, times * 1e30, rate=1e-30)
    assert path.status == limit.status == Status.completed
    assert path.points[0, 0, 0] < 0.5 < path.points[1, 0, 0]
    assert limit.r[0, 0, 0] < 0.5 < limit.r[1, 0, 0]


def test_a_passage_that_rounding_hides_is_unresolved() -> None:
    path = popgrad.flow(on_sphere(8), [1e-4, 1], [1, 1e24])
    assert (path.status, len(path.points)) == (Status.unresolved, 1)
    assert popgrad.flow(on_sphere(8), [0, 1], [1, 1e24]).status == Status.completed


def test_a_flow_has_its_times_and_losses_and_any_number_of_them() -> None:
    """Along the teacher, w = 1 + exp(−t/2) and J = (w − 1)²/4."""
    times = np.linspace(0, 10, 2001)
    path = popgrad.flow(popgrad.Landscape([1.0, 0]), [2, 0], times, max_steps=100)
    assert path.status == Status.completed
    assert_equal(path.times, times)
    assert_allclose(path.losses, np.exp(-times) / 4, rtol=1e-9)


@pytest.mark.parametrize("teachers", [1, 2])
def test_halving_a_neuron_lowers_its_penalty(teachers: int) -> None:
    landscape = popgrad.with_weight_decay(popgrad.Landscape(np.eye(3, teachers) * [3, 1][:teachers]), 0.01)
    point = popgrad.descend(landscape, landscape.inner.teachers).point
    wider = popgrad.split(landscape, point)
    assert wider.neuron == 0
    assert wider.loss <= landscape.loss(np.c_[point[:, :1] / 2, point[:, 1:], point[:, :1] / 2]) * (1 + 1e-12)
    assert wider.loss == pytest.approx(landscape.loss(wider.point))


@pytest.mark.parametrize(("activation", "degree"), [(popgrad.Relu(), 1), (popgrad.Polynomial([0, 0, 0, 1]), 3)])
@pytest.mark.parametrize("match", [True, False])
def test_no_barrier_lies_between_two_scalings(activation: Any, degree: int, match: bool) -> None:
    teachers, scales = np.random.default_rng(1).normal(size=(3, 4)), np.array([0.5, 1, 2, 3])
    landscape = NetworkLandscape(Network(teachers), activation, BOTH)
    start, end = (np.r_[teachers * c, [c**-degree]] for c in (1 / scales, scales))
    way = popgrad.barrier(landscape, start, end[:, ::-1] if match else end, match_neurons=match)
    assert abs(way.height) < 1e-9
    assert max(landscape.loss(point) for point in way.path) < 1e-9
    assert_allclose(way.path[-1], end)


def test_a_tied_landscape_takes_a_sphere_and_refuses_the_decay_of_a_layer() -> None:
    plain = NetworkLandscape(Network(np.eye(3, 1)), popgrad.Hermite([0, 0.1, 1]))
    found = popgrad.classify(popgrad.on_sphere(popgrad.tied(plain, np.eye(3, 2))), [-1, 0])
    assert found.kind == Kind.spurious_minimum
    both = popgrad.tied(NetworkLandscape(Network(np.eye(2, 1)), popgrad.Relu(), BOTH), np.eye(3))
    with pytest.raises(ValueError, match="layer"):
        popgrad.with_weight_decay(both, popgrad.LayerDecay(top=1))
    with pytest.raises(ValueError, match="layer"):
        popgrad.with_learning_rates(both, popgrad.LayerRates(top=2))


def test_decay_on_a_sphere_frees_no_rescaling() -> None:
    sphere = popgrad.on_sphere(NetworkLandscape(Network(np.eye(2)), popgrad.Relu(), BOTH))
    landscape = popgrad.with_weight_decay(sphere, 0.01)
    end = popgrad.descend(landscape, [[1, 0], [0, 1], [1, 1]], method=popgrad.TrustRegion())
    assert popgrad.classify(landscape, end.point).eigenvalues[0] > 1e-3
    assert popgrad.check_landscape(landscape, end.point).passed


def test_rescaling_a_power_against_its_top_weight_is_a_symmetry() -> None:
    landscape = NetworkLandscape(Network(np.eye(2), [1, 0.5]), popgrad.Polynomial([0, 0, 0, 1]), BOTH)
    end = popgrad.descend(landscape, [1, 0.1, 1], method=popgrad.TrustRegion()).point
    assert popgrad.certify(landscape, end).verdict == popgrad.Verdict.minimum_manifold
    assert popgrad.classify(landscape, end).kind == Kind.local_minimum
    assert popgrad.check_landscape(landscape, end).passed
