"""Weight decay, and landscapes that are written in Python."""

import gc
import pickle
import re
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose
from popgrad import Kind, LayerDecay, Network, NetworkLandscape, Status, Trained, with_weight_decay


class Wells:
    """(x² − 1)² + (y − 2)², with minima at (±1, 2) and a saddle at (0, 2)."""

    def loss(self, point: Any) -> Any:
        x, y = point[:, 0]
        return (x**2 - 1) ** 2 + (y - 2) ** 2

    def gradient(self, point: Any) -> Any:
        x, y = point[:, 0]
        return [4 * x * (x**2 - 1), 2 * (y - 2)]

    def hessian(self, point: Any) -> Any:
        return np.diag([12 * point[0, 0] ** 2 - 4, 2])


class Forwarding:
    def __init__(self, inner: Any) -> None:
        self.loss, self.gradient, self.hessian, self.traits = inner.loss, inner.gradient, inner.hessian, inner.traits


@pytest.mark.parametrize("decay", [0.3, LayerDecay(weights=0.1, top=0.2, biases=0.4)])
def test_weight_decay_adds_its_penalty(decay: Any, rng: np.random.Generator) -> None:
    inner = NetworkLandscape(Network(np.eye(2)), popgrad.Erf(), Trained(top=True, biases=True))
    landscape = with_weight_decay(inner, decay)
    point, step = rng.normal(size=(2, 4, 3))
    rates = np.outer([0.3] * 4 if decay == 0.3 else [0.1, 0.1, 0.2, 0.4], np.ones(3))
    assert landscape.loss(point) == pytest.approx(inner.loss(point) + np.sum(rates * point**2) / 2)
    assert_allclose(landscape.gradient(point), inner.gradient(point) + rates * point)
    assert_allclose(landscape.hessian(point), inner.hessian(point) + np.diag(rates.ravel("F")))
    assert_allclose(landscape.hessian_times(point, step), inner.hessian_times(point, step) + rates * step)


def test_wrappers_nest_and_are_pickled_and_keep_what_they_wrap() -> None:
    # On the teacher's ray the loss is (w − 1)²/4 + λw²/2, which is least at 1/(1 + 2λ).
    nested = with_weight_decay(with_weight_decay(popgrad.Landscape([1, 0]), 0.1), LayerDecay(weights=0.15))
    gc.collect()
    for landscape in (nested, pickle.loads(pickle.dumps(nested))):
        found = popgrad.classify(landscape, popgrad.descend(landscape, [1, 1]).point)
        assert_allclose(found.point.ravel(), [2 / 3, 0], atol=1e-12)
        assert found.kind == Kind.local_minimum
    assert repr(nested).startswith("WeightDecay(landscape=WeightDecay(landscape=Landscape(")


def test_no_decay_and_forwarded_traits_keep_the_classes(example: popgrad.BlockPoint) -> None:
    plain = popgrad.Landscape(np.eye(6))
    stuck = popgrad.to_dense(example)

    def start(run: int, generator: np.random.Generator) -> Any:
        order = generator.permutation(6)
        return (stuck if run % 2 else np.eye(6) + 0.01)[order]

    for landscape in (plain, with_weight_decay(plain, 0), Forwarding(plain)):
        found = popgrad.census(landscape, runs=4, step=0.5, start=start, threads=1)
        assert [(each.count, each.kind) for each in found.classes] == [
            (2, Kind.global_minimum),
            (2, Kind.spurious_minimum),
        ]
        assert_allclose(popgrad.census_start(landscape, 3), popgrad.census_start(plain, 3))


def test_forwarded_traits_never_replace_the_own_loss() -> None:
    plain = popgrad.Landscape(np.eye(9, 1))
    shifted = Forwarding(popgrad.Landscape(2 * np.eye(9, 1)))
    shifted.traits = plain.traits
    assert_allclose(popgrad.descend(shifted, np.ones(9)).point, 2 * np.eye(9, 1), atol=1e-8)
    assert_allclose(popgrad.census(shifted, runs=4).classes[0].representative, 2 * np.eye(9, 1), atol=1e-8)


def test_every_solver_takes_a_python_landscape() -> None:
    end = popgrad.descend(Wells(), [0.5, 0])
    assert end.status == Status.converged
    assert_allclose(end.point.ravel(), [1, 2])
    assert_allclose(popgrad.flow(Wells(), [1, 0], [1]).last_point.ravel(), [1, 2 - 2 * np.exp(-2)])
    saddle = popgrad.classify(Wells(), [1e-4, 2])
    assert saddle.kind == Kind.saddle
    assert_allclose(saddle.eigenvalues, [-4, 2])
    found = popgrad.census(Wells(), runs=6, threads=2, start=lambda run, generator: generator.uniform(-1, 1, 2))
    assert found.global_ == 6


def test_a_subclass_is_solved_by_its_own_methods() -> None:
    class Same(popgrad.Landscape):
        pass

    class Shifted(popgrad.Landscape):
        def loss(self, students: Any) -> float:
            return super().loss(students - 1)

        def gradient(self, students: Any) -> Any:
            return super().gradient(students - 1)

    assert popgrad.descend(Shifted([1]), [3]).point == pytest.approx(2)
    assert popgrad.certify(Same([1]), [1]).verdict == popgrad.Verdict.strict_minimum


def test_a_wrapper_takes_a_python_landscape() -> None:
    # With the decay λ, x² = 1 − λ/4 and y = 4/(2 + λ).
    landscape = pickle.loads(pickle.dumps(with_weight_decay(Wells(), 1)))
    assert_allclose(popgrad.descend(landscape, [0.5, 0]).point.ravel(), [np.sqrt(0.75), 4 / 3])
    assert_allclose(landscape.hessian([1, 0]), np.diag([9, 3]))
    with pytest.raises(ValueError, match="hessian_times: the landscape has no such method"):
        landscape.hessian_times([1, 0], [1, 1])


def test_a_python_landscape_may_keep_and_change_its_argument() -> None:
    class Scribbling(Wells):
        def gradient(self, point: Any) -> Any:
            slope = super().gradient(point)
            point[:] = np.nan
            return slope

    assert popgrad.descend(Scribbling(), [0.5, 0]) == popgrad.descend(Wells(), [0.5, 0])


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("loss", None, "loss: the result is None; it must be a real number"),
        ("gradient", [1, 2, 3], "gradient: the result is 3 x 1; it must be 2 x 1"),
        ("gradient", [1j, 0], "gradient: the result is [1j, 0]; it must be an array of real numbers"),
        ("hessian", np.eye(3), "hessian: the result is 3 x 3; it must be 2 x 2"),
        ("traits", 1, "traits: the result is 1; it must be a popgrad.LandscapeTraits"),
    ],
)
def test_a_wrong_result_is_refused_by_name(method: str, result: Any, message: str) -> None:
    landscape = Wells()
    setattr(landscape, method, lambda *point: result)
    with pytest.raises(ValueError, match=re.escape(message)):
        popgrad.classify(landscape, [0, 2])


def test_an_exception_in_a_python_landscape_reaches_the_caller() -> None:
    class Broken(Wells):
        def gradient(self, point: Any) -> Any:
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        popgrad.census(Broken(), runs=6, threads=2, start=lambda run, generator: [0.5, 0])
