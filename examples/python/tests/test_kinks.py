"""The solvers on the kinks of a training set. Each end is tested by NumPy, or known in closed form."""

import numpy as np
import popgrad as pg
import pytest
from numpy.testing import assert_allclose
from popgrad import EmpiricalLandscape, Kind, Network, NetworkLandscape, Status, Trained, TrustRegion

ALL = Trained(top=True, biases=True)

# One ReLU on three samples: J = [(ρ(u) + 1)² + (ρ(u + v) − 2)² + (ρ(v) − 1)²]/6. For u > 0 its least value would be at
# u = −1/3, and for u < 0 at u = 1. So the minimum lies on the kink u = 0, at v = 3/2.
X, Y, CORNER = np.array([[1.0, 0], [1, 1], [0, 1]]), np.array([-1.0, 2, 1]), [[0], [1.5]]


class Relu6:
    vectorized, kinks = True, (0, 6)
    value = staticmethod(lambda z: np.clip(z, 0, 6))
    derivative = staticmethod(lambda z: 1.0 * ((z > 0) & (z < 6)))
    second_derivative = staticmethod(lambda z: 0 * z)


def assert_no_way_down(landscape, point, rng):
    """Along every axis, and random directions. A slope of 1e-7 would show."""
    directions = np.vstack([np.eye(point.size), rng.normal(size=(30, point.size))]).reshape(-1, *point.shape)
    losses = [landscape.loss(point + sign * 1e-7 * each) for each in directions for sign in (1, -1)]
    assert min(losses) > landscape.loss(point) - 1e-14


def test_the_solvers_end_on_a_kink_that_is_known():
    landscape = EmpiricalLandscape(X, Y)
    end = pg.descend(landscape, [[2], [0.3]], method=TrustRegion())
    assert end.status == Status.converged and end.gradient_norm < 1e-11
    assert abs(end.point[0, 0]) < 1e-15
    for found in (pg.classify(landscape, [[1e-4], [1.501]]), pg.newton(landscape, [[-0.01], [1.4]])):
        assert_allclose(found.point, CORNER, atol=1e-13)
    found = pg.classify(landscape, CORNER, polish_radius=0)
    assert found.kind == Kind.local_minimum
    assert_allclose(found.eigenvalues, [2 / 3])
    assert pg.classify(landscape, [[0], [1.2]]).kind == Kind.not_critical
    assert pg.check_landscape(landscape, CORNER).passed


@pytest.mark.parametrize("unit", [1e-120, 1e-3, 1e100])
def test_a_kink_is_found_in_any_units(unit):
    units = np.array([unit, 1e5 * unit])
    landscape = EmpiricalLandscape(X * units, Y / unit)
    end = pg.descend(landscape, np.array([2, 0.3]) / units / unit, method=TrustRegion())
    assert end.status == Status.converged and pg.classify(landscape, end.point).kind == Kind.local_minimum
    assert_allclose(end.point.ravel() * units * unit, [0, 1.5], atol=1e-10)


def test_a_concave_kink_is_no_minimum_though_one_side_is_flat():
    landscape = EmpiricalLandscape(np.eye(2), [1, 1])
    assert not landscape.gradient([[0], [1]]).any()
    assert pg.classify(landscape, [[0], [1]]).kind == Kind.not_critical
    assert pg.descend(landscape, [[0], [1]], method=TrustRegion()).loss < 1e-20


@pytest.mark.parametrize(("label", "u"), [(0.25, 0), (3, 1)])
def test_equal_samples_are_one_kink_whose_weight_is_their_sum(label, u):
    """A fourth sample, with the input of the first, moves the least value for u > 0 to u = (2 label − 1)/5."""
    landscape = EmpiricalLandscape(np.tile(np.vstack([X, [1, 0]]), (100, 1)), np.tile([*Y, label], 100))
    end = pg.descend(landscape, CORNER, method=TrustRegion())
    assert end.status == Status.converged and pg.classify(landscape, end.point).kind == Kind.local_minimum
    assert_allclose(end.point[0], u, atol=1e-10)


def test_an_activation_of_ones_own_has_the_kinks_that_it_names():
    """Mirrored: 6 − ρ(6 − z) is Relu6 above 0, so the minimum moves to the kink at 6."""
    landscape = EmpiricalLandscape(-X, 6 - Y, Relu6(), student=Network(biases=[6]))
    end = pg.descend(landscape, [[2], [0.3]], method=TrustRegion())
    assert end.status == Status.converged and pg.classify(landscape, end.point).kind == Kind.local_minimum
    assert_allclose(end.point, CORNER, atol=1e-11)


WRAPPERS = {
    "bare": lambda inner: inner,
    "decay": lambda inner: pg.with_weight_decay(inner, 1e-3),
    "rates": lambda inner: pg.with_learning_rates(inner, pg.LayerRates(0.5, 2, 3)),
    "sphere": pg.on_sphere,
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("activation", [pg.Relu(), pg.LeakyRelu(0.2), pg.Abs()], ids=repr)
@pytest.mark.parametrize("trained", [Trained(), ALL], ids=["weights", "all"])
@pytest.mark.parametrize("output_bias", ["fixed", "optimal"])
def test_trust_region_ends_where_no_direction_leads_down(rng, wrapper, activation, trained, output_bias):
    teacher = Network(np.eye(5, 3), biases=[0.3, -0.2, 0.1])
    population = NetworkLandscape(teacher, activation, trained, output_bias=output_bias)
    landscape = WRAPPERS[wrapper](pg.sampled(population, 150, 0.5, seed=1))
    end = pg.descend(landscape, population.parameters(teacher), method=TrustRegion(), max_steps=200)
    assert end.status == Status.converged
    assert_no_way_down(landscape, end.point, rng)
    found = pg.classify(landscape, np.float32(end.point))
    assert found.kind == Kind.local_minimum
    assert_allclose(found.loss, end.loss, rtol=1e-12)


def test_a_shared_filter_ends_on_kinks(rng):
    basis = pg.shared_filter(4, 3, 2)
    filter_ = np.array([1, -1, 0.5, 0.2])
    landscape = pg.tied(pg.sampled(pg.Landscape((basis @ filter_).reshape(3, -1).T), 60, 2.0, seed=1), basis)
    end = pg.descend(landscape, filter_, method=TrustRegion())
    assert end.status == Status.converged and pg.classify(landscape, end.point).kind == Kind.local_minimum
    assert_no_way_down(landscape, end.point, rng)


def test_a_neuron_with_a_top_weight_of_zero_makes_a_saddle_that_trust_region_leaves():
    """The first neuron cannot turn, and fits the mean label. The second must turn before its top weight helps."""
    x, y = np.array([[1.0, 1], [1, -1]]), [2, 0]
    landscape = pg.tied(EmpiricalLandscape(x, y, trained=Trained(top=True)), np.eye(6)[:, [0, 3, 4, 5, 2]])
    start = [1, 1, 0, 0, 1]
    assert pg.classify(landscape, start).kind == Kind.saddle
    assert pg.descend(landscape, start, method=TrustRegion()).loss < 1e-20


def test_the_other_neurons_converge_after_one_has_vanished():
    sample = pg.sampled(NetworkLandscape(Network(np.eye(4, 3)), trained=ALL), 200, 0.3)
    landscape = pg.with_weight_decay(sample, 0.01)
    ends = [
        pg.descend(landscape, pg.census_start(landscape, run, students=6), method=TrustRegion()) for run in range(8)
    ]
    assert [each.status for each in ends] == [Status.converged] * 8
    assert any(np.linalg.norm(each.point, axis=0).min() < 1e-8 for each in ends)

    # A neuron with the top weight 1 can only raise the output above these labels.
    landscape = EmpiricalLandscape([[1, 0], [0, 1], [-1, -1]], [-1, -1, -1])
    end = pg.descend(landscape, [1, 0.5], method=TrustRegion())
    assert end.status == Status.zero_neuron and not end.point.any()


def test_a_flow_slides_along_a_kink_and_leaves_it_where_the_other_side_falls():
    """Until it meets u = 0 the flow is linear. Then v′ = (3 − 2v)/3, as long as 1 ≤ v ≤ 2 holds it there."""
    landscape, start = EmpiricalLandscape(X, Y), np.array([0.1, 1.9])
    values, vectors = np.linalg.eigh(X.T @ X / 3)
    rest = np.linalg.solve(X.T @ X, X.T @ Y)

    def linear(t, origin):
        return rest + vectors @ (np.exp(-values * t) * (vectors.T @ (origin - rest)))

    low, high = 0.0, 1.0
    for _ in range(60):
        low, high = ((low + high) / 2, high) if linear((low + high) / 2, start)[0] > 0 else (low, (low + high) / 2)
    run = pg.flow(landscape, start, [2, 1e6], max_steps=5000)
    assert run.status == Status.completed
    assert_allclose(
        run.points[0].ravel(), [0, 1.5 + (linear(low, start)[1] - 1.5) * np.exp(2 * (low - 2) / 3)], 0, 1e-9
    )
    assert_allclose(run.points[1], CORNER, atol=1e-9)
    assert pg.descend(landscape, start, method=pg.GradientFlow(), max_steps=5000).status == Status.converged

    # With the first label −0.2 the kink holds only while v ≥ 1.8.
    assert_allclose(
        pg.flow(EmpiricalLandscape(X, [-0.2, 2, 1]), [0.001, 2], [200], max_steps=5000).last_point.ravel(),
        np.linalg.solve(X.T @ X, X.T @ [-0.2, 2, 1]),
        atol=1e-9,
    )


@pytest.mark.parametrize("wrapper", ["rates", "sphere"])
def test_a_flow_is_the_limit_of_small_steps(wrapper):
    population = NetworkLandscape(Network(np.eye(3, 2), biases=[0.3, -0.2]), trained=ALL)
    landscape = WRAPPERS[wrapper](pg.sampled(population, 30, 1.0))
    start = population.parameters(population.teacher)
    run = pg.flow(landscape, start, [2], tolerance=1e-8, max_steps=20_000)
    assert run.status == Status.completed
    assert_allclose(pg.descend(landscape, start, step=2e-4, max_steps=10_000).point, run.last_point, atol=1e-3)


@pytest.mark.parametrize("method", [pg.GradientDescent(), pg.Momentum(0.5)], ids=repr)
@pytest.mark.parametrize("step", [0.1, 1e-3])
def test_fixed_steps_say_that_they_circle_a_kink(method, step):
    end = pg.descend(EmpiricalLandscape(X, Y), [[0.01], [1.5]], method=method, step=step, max_steps=1000)
    assert end.status == Status.step_limit and "circling a kink" in end.reason


def test_a_step_that_is_too_large_is_still_blamed():
    end = pg.descend(EmpiricalLandscape([[1]], [1], pg.Abs()), [[0.5]], step=2, max_steps=1000)
    assert "the step, 2, is not below" in end.reason
