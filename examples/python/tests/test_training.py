"""Constraints, methods of descent, modes, splits and barriers."""

import pickle
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose
from popgrad import Kind, Landscape, LayerRates, Network, NetworkLandscape, Status, Trained


class Quartic:
    """Σ (x⁴/4 − c x²/2), which counts its Hessians."""

    def __init__(self, c: Any) -> None:
        self.c = np.reshape(c, (-1, 1))
        self.hessians = 0

    def loss(self, x: Any) -> Any:
        return np.sum(x**4 / 4 - self.c * x**2 / 2)

    def gradient(self, x: Any) -> Any:
        return x**3 - self.c * x

    def hessian(self, x: Any) -> Any:
        self.hessians += 1
        return np.diag((3 * x**2 - self.c).ravel())


class QuarticWithProducts(Quartic):
    def hessian_times(self, x: Any, direction: Any) -> Any:
        return (3 * x**2 - self.c) * direction


def stuck(k: int) -> Any:
    return popgrad.descend(Landscape(np.eye(k)), np.diag([1] * (k - 1) + [-1])).point


def test_wrappers_nest_print_and_pickle(rng: np.random.Generator) -> None:
    basis = popgrad.shared_filter(2, 3, 1)
    tied = popgrad.tied(Landscape(rng.normal(size=(4, 3))), basis)
    landscape = popgrad.with_learning_rates(popgrad.on_sphere(tied), LayerRates(weights=2))
    copy = pickle.loads(pickle.dumps(landscape))
    assert repr(copy) == repr(landscape)
    assert repr(copy).startswith("LearningRates(landscape=OnSphere(landscape=Tied(landscape=Landscape(")
    assert copy.rates == LayerRates(weights=2)
    assert_allclose(copy.inner.inner.basis, basis)
    weights = np.array([[0.6, 0, 0], [0.8, 0.6, 0], [0, 0.8, 0.6], [0, 0, 0.8]])
    assert_allclose(tied.inner_point([0.6, 0.8]), weights)
    assert copy.loss([3, 4]) == pytest.approx(tied.inner.loss(weights))


def test_wrappers_take_a_python_landscape() -> None:
    assert popgrad.tied(Quartic([1, 2]), [1, 1], rows=2).hessian([1]) == 3
    # On the circle the loss is 1/4 − x²y²/2 − x²/2 − 3y²/2.
    sphere = popgrad.on_sphere(Quartic([1, 3]))
    end = popgrad.classify(sphere, popgrad.descend(sphere, [1, 1]).point)
    assert end.kind == Kind.local_minimum
    assert_allclose(end.point.ravel(), [0, 1], atol=1e-9)


def test_sgd_keeps_to_the_sphere_and_takes_the_rates() -> None:
    landscape = popgrad.on_sphere(NetworkLandscape(Network(np.eye(2, 1)), popgrad.Erf()))
    runs = popgrad.sgd(landscape, [1, 3], [0, 1000], step=0.01, dimension=100, runs=3)
    assert_allclose(runs.q, 1)
    doubled = popgrad.with_learning_rates(landscape, LayerRates(weights=2))
    assert_allclose(popgrad.sgd(doubled, [1, 3], [0, 1000], step=0.005, dimension=100, runs=3).r, runs.r)
    assert_allclose(
        popgrad.sgd_limit(doubled, [1, 3], [5], rate=0.5).r, popgrad.sgd_limit(landscape, [1, 3], [5], rate=1).r
    )
    with pytest.raises(ValueError, match="sgd: the landscape has no network to draw samples for"):
        popgrad.sgd(popgrad.tied(landscape.inner, [1, 1]), [1], [1], step=0.1)


def test_a_method_gets_its_fields() -> None:
    def two_steps(method: Any) -> Any:
        return popgrad.descend(Quartic(0), [1], method=method, step=0.5, max_steps=2, record_steps=[1, 2]).points[
            :, 0, 0
        ]

    assert_allclose(two_steps(popgrad.GradientDescent()), [0.5, 0.4375])
    assert_allclose(two_steps(popgrad.Momentum(0.5)), [0.5, 0.1875])
    assert_allclose(two_steps(popgrad.Momentum(0.5, nesterov=True))[0], 0.25)
    assert_allclose(two_steps(popgrad.Adam(0, 0, 1)), [0.75, 0.75 - 0.5 * 27 / 91])


@pytest.mark.parametrize("method", [popgrad.GradientFlow(), popgrad.TrustRegion()])
def test_a_census_records_its_method(method: Any) -> None:
    landscape = NetworkLandscape(Network(np.eye(9, 8)), popgrad.Erf(), Trained(top=True))
    found = popgrad.census(landscape, students=1, runs=5, method=method)
    assert found.plan.method == type(method).__name__
    assert found.classes[0].loss == pytest.approx((8 * np.arcsin(0.5) - 64 * np.arcsin(1 / 16)) / np.pi, rel=1e-12)


@pytest.mark.parametrize(("kind", "hessians"), [(Quartic, 1), (QuarticWithProducts, 0)])
def test_modes_use_products_if_there_are_any(kind: Any, hessians: int) -> None:
    landscape = kind([*range(300), 400, 400])
    modes = popgrad.lowest_modes(landscape, np.zeros(302), 3)
    assert_allclose(modes.eigenvalues, [-400, -400, -299])
    assert modes.directions.shape == (3, 302, 1)
    assert landscape.hessians == hessians


def test_a_subclass_does_not_inherit_the_products_of_another_loss() -> None:
    class Doubled(Landscape):
        def hessian(self, students: Any) -> Any:
            return 2 * super().hessian(students)

    assert popgrad.lowest_modes(Doubled(np.eye(17)), np.eye(17), 1).eigenvalues == pytest.approx(0.5 - 1 / np.pi)


def test_newton_takes_a_landscape_or_a_block_point() -> None:
    found = popgrad.newton(Quartic([1, 4]), [0.1, 1.9])
    assert (found.status, found.index) == (Status.converged, 1)
    assert_allclose(found.point.ravel(), [0, 2], atol=1e-12)
    assert isinstance(popgrad.newton(popgrad.BlockPoint([3], [[1]], [0])), popgrad.BlockNewton)


def test_a_split_leads_out_of_a_spurious_minimum() -> None:
    landscape = Landscape(np.eye(8))
    wider = popgrad.split(landscape, stuck(8))
    assert wider.point.shape == (8, 9)
    assert wider.loss == pytest.approx(landscape.loss(wider.point))
    assert wider.loss < landscape.loss(stuck(8))


def test_a_barrier_has_a_saddle_that_can_be_proved() -> None:
    landscape = Landscape(np.eye(8))
    heard = []
    way = popgrad.barrier(landscape, stuck(8), np.eye(8), attempts=2, progress=lambda *count: heard.append(count))
    assert way.status == Status.converged
    assert heard[-1] == (2, 2)
    assert way.path.shape == (41, 8, 8)
    assert way.saddles.shape == (1, 8, 8)
    assert_allclose(way.losses, [landscape.loss(point) for point in way.path], atol=1e-14)
    assert popgrad.certify(landscape, way.saddle).verdict == popgrad.Verdict.saddle
    assert pickle.loads(pickle.dumps(way)) == way
    assert popgrad.barrier(Quartic(2), [2**0.5], [-(2**0.5)], match_neurons=False).height == pytest.approx(1)
