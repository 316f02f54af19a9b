"""Subclasses, copies, and the tables and live arrays in which users hold their numbers."""

import copy
import pickle
from decimal import Decimal
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose
from popgrad import Kind, Landscape, Network


class Ridge(Landscape):
    """J + λ/2 ‖W‖², with a constructor of its own and no Hessian."""

    def __init__(self, width: int, decay: float) -> None:
        super().__init__(np.eye(width))
        self.decay = decay

    def loss(self, students: Any) -> Any:
        return super().loss(students) + self.decay * np.sum(np.square(students)) / 2

    def gradient(self, students: Any) -> Any:
        return super().gradient(students) + self.decay * np.asarray(students)


class CurvedRidge(Ridge):
    def hessian(self, students: Any) -> Any:
        return super().hessian(students) + self.decay * np.eye(np.size(students))


class Tagged(popgrad.OnSphere):  # type: ignore[type-arg]
    tag: object


class Halved(popgrad.EmpiricalLandscape):
    def loss(self, parameters: Any) -> Any:
        return super().loss(parameters) / 2


class Worst(popgrad.Mixture):
    def loss(self, parameters: Any) -> Any:
        return self.task_losses(parameters).max()


def twins(thing: Any) -> list[Any]:
    return [copy.copy(thing), copy.deepcopy(thing)] + [pickle.loads(pickle.dumps(thing, each)) for each in (0, 5)]


def test_a_copy_of_a_subclass_keeps_its_class_and_attributes() -> None:
    for twin in twins(Ridge(2, 0.1)):
        assert twin.loss(np.eye(2)) == pytest.approx(0.1)
    assert [twin.loss([0.0]) for twin in twins(Halved([[1.0]], [2.0]))] == [1] * 4
    assert [twin.loss([1.0]) for twin in twins(Worst([Landscape([1]), Landscape([3])]))] == pytest.approx([1] * 4)
    sphere = Tagged(Landscape([1, 0]))
    sphere.tag = "mine"
    for twin in twins(sphere):
        assert (type(twin), twin.tag, twin.loss([3, 0])) == (Tagged, "mine", 0)


def test_a_subclass_that_changes_the_loss_inherits_no_derivative() -> None:
    class OnlyLoss(Landscape):
        def loss(self, students: Any) -> float:
            return 2 * super().loss(students)

    class Forwarding:
        def __init__(self) -> None:
            self.loss, self.gradient = Ridge(2, 0.1).loss, Ridge(2, 0.1).gradient

        def __getattr__(self, name: str) -> Any:
            return getattr(Landscape(np.eye(2)), name)

    with pytest.raises(ValueError, match="inherits that one's gradient"):
        popgrad.descend(OnlyLoss([1]), [2])
    for landscape in (Ridge(2, 0.1), Forwarding(), popgrad.with_weight_decay(Ridge(2, 0.1), 0.1)):
        with pytest.raises(ValueError, match="inherits that one's hessian"):
            popgrad.classify(landscape, np.eye(2))


def test_a_subclass_that_changes_the_loss_inherits_its_starts_and_no_claim() -> None:
    ridge, same = CurvedRidge(2, 0.1), popgrad.with_weight_decay(Landscape(np.eye(2)), 0.1)
    found, wanted = (popgrad.classify(each, popgrad.descend(each, np.eye(2)).point) for each in (ridge, same))
    assert found.kind == Kind.local_minimum
    assert_allclose(found.eigenvalues, wanted.eigenvalues)
    assert_allclose(popgrad.census_start(ridge, 3), popgrad.census_start(same, 3))
    assert popgrad.census(ridge, runs=2).lowest == 2


def test_traits_are_copied_and_pickled() -> None:
    class Holding:
        def __init__(self, traits: Any) -> None:
            plain = Landscape(np.eye(3))
            self.loss, self.gradient, self.hessian, self.traits = plain.loss, plain.gradient, plain.hessian, traits

    for twin in twins(Landscape(np.eye(3)).traits()):
        assert_allclose(popgrad.census_start(Holding(twin), 1), popgrad.census_start(Landscape(np.eye(3)), 1))


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_struct_keeps_the_present_value_of_an_array(shape: tuple[int, ...]) -> None:
    live: Any = np.full(shape, 0.5)
    network, leaky = Network(np.eye(2), output_bias=live), popgrad.LeakyRelu(live)
    decay, rates = popgrad.LayerDecay(top=live), popgrad.LayerRates(top=live)
    live += 1
    assert (network.output_bias, leaky.slope, decay.top, rates.top) == (0.5,) * 4


class Table:
    """Like a DataFrame of nullable numbers, it iterates over its labels and is an array of objects."""

    def __init__(self, rows: Any) -> None:
        self.rows, self.columns = rows, range(len(rows[0]))

    def __array__(self, *arguments: object, **keywords: object) -> Any:
        return np.array(self.rows, object)

    def __iter__(self) -> Any:
        return iter(self.columns)


def test_a_table_is_read_by_its_values() -> None:
    # On the teacher's ray, w′ = −(w − 1)/2.
    landscape, column = Landscape([1, 0]), Table([[10], [Decimal(50)]])
    steps = popgrad.descend(landscape, Table([[2], [0.0]]), record_steps=column).points[:, 0, 0]
    assert_allclose(steps, 1 + 0.95 ** np.array([10, 50]))
    assert_allclose(popgrad.flow(landscape, [2, 0], column).points[:, 0, 0], 1 + np.exp([-5, -25]))


@pytest.mark.parametrize("entry", [None, "1", 1j])
def test_a_table_with_an_entry_that_is_no_number_is_refused(entry: Any) -> None:
    with pytest.raises(ValueError, match=f"and has {entry!r}"):
        Landscape(Table([[1.0], [entry]]))
