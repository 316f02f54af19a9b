"""The loss and its derivatives, against sampling and differences, and in SciPy's hands."""

import math
import pickle
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp  # type: ignore[import-untyped, unused-ignore]
from scipy.optimize import minimize  # type: ignore[import-untyped, unused-ignore]
from scipy.special import erf, expit, ndtr  # type: ignore[import-untyped, unused-ignore]

ACTIVATIONS: dict[Any, Any] = {
    popgrad.Relu(): lambda z: np.maximum(z, 0),
    popgrad.LeakyRelu(0.3): lambda z: np.maximum(z, 0.3 * z),
    popgrad.Abs(): np.abs,
    popgrad.Erf(): lambda z: erf(z / np.sqrt(2)),
    popgrad.Gelu(): lambda z: z * ndtr(z),
    popgrad.Tanh(): np.tanh,
    popgrad.Softplus(): lambda z: np.logaddexp(0, z),
    popgrad.Sigmoid(): expit,
    popgrad.Silu(): lambda z: z * expit(z),
    popgrad.Polynomial([1, -1, 0.5]): lambda z: 1 - z + z * z / 2,
    popgrad.Hermite(np.array([0, 1, 0.5])): lambda z: z + (z * z - 1) / 2,
}


def random_network(rng: np.random.Generator, width: int) -> popgrad.Network:
    return popgrad.Network(rng.normal(size=(3, width)), rng.normal(size=width), rng.normal(size=width), rng.normal())


def assert_mean(samples: Any, value: float) -> None:
    assert abs(samples.mean() - value) < 5 * samples.std() / np.sqrt(samples.size)


def test_the_loss_and_its_derivatives_agree_with_sampling_and_differences(rng: np.random.Generator) -> None:
    w, v, step = rng.normal(size=(3, 4, 3))
    x = rng.normal(size=(200_000, 4))
    assert_mean((np.maximum(x @ w, 0).sum(1) - np.maximum(x @ v, 0).sum(1)) ** 2 / 2, popgrad.loss(w, v))
    ahead, behind = w + 1e-5 * step, w - 1e-5 * step
    slope = (popgrad.loss(ahead, v) - popgrad.loss(behind, v)) / 2e-5
    assert np.vdot(popgrad.gradient(w, v), step) == pytest.approx(slope)
    bend = (popgrad.gradient(ahead, v) - popgrad.gradient(behind, v)) / 2e-5
    assert_allclose(popgrad.hessian_times(w, v, step), bend, atol=1e-8)
    assert_allclose(popgrad.hessian(w, v) @ step.ravel("F"), bend.ravel("F"), atol=1e-8)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)
def test_a_network_loss_agrees_with_sampling(activation: Any, rng: np.random.Generator) -> None:
    student, teacher = random_network(rng, 3), random_network(rng, 2)
    mean, root = rng.normal(size=3), rng.normal(size=(3, 2))
    inputs = popgrad.GaussianInputs(mean, root @ root.T)
    x = mean + rng.normal(size=(200_000, 2)) @ root.T
    own, target = (
        ACTIVATIONS[activation](x @ n.weights + n.biases) @ n.top + n.output_bias for n in (student, teacher)
    )
    assert_mean((own - target) ** 2 / 2, popgrad.loss(student, teacher, activation, inputs=inputs))
    best = popgrad.optimal_output_bias(student, teacher, activation, inputs=inputs)
    assert_mean(student.output_bias + target - own, best)
    least = popgrad.loss(student, teacher, activation, inputs=inputs, output_bias=popgrad.OutputBias.optimal)
    assert_mean((own - student.output_bias + best - target) ** 2 / 2, least)


def test_a_network_landscape_stacks_weights_top_and_bias(rng: np.random.Generator) -> None:
    student, teacher, direction = (random_network(rng, 2) for _ in range(3))
    erf = popgrad.Erf()
    landscape = popgrad.NetworkLandscape(teacher, erf, popgrad.Trained(top=True, biases=True), student)
    point, step = landscape.parameters(student), landscape.parameters(direction)
    assert_allclose(point, np.vstack([student.weights, student.top, student.biases]))
    assert (landscape.rows, landscape.network(point), landscape.teacher) == (5, student, teacher)
    slope = (landscape.loss(point + 1e-5 * step) - landscape.loss(point - 1e-5 * step)) / 2e-5
    assert np.vdot(landscape.parameters(popgrad.gradient(student, teacher, erf)), step) == pytest.approx(slope)
    bend = (landscape.gradient(point + 1e-5 * step) - landscape.gradient(point - 1e-5 * step)) / 2e-5
    assert_allclose(landscape.parameters(popgrad.hessian_times(student, teacher, direction, erf)), bend, atol=1e-7)
    assert_allclose(popgrad.hessian(student, teacher, erf) @ step.ravel("F"), bend.ravel("F"), atol=1e-7)


class Sine:
    value = staticmethod(math.sin)
    derivative = staticmethod(math.cos)

    def second_derivative(self, z: float) -> float:
        return -math.sin(z)


def test_a_python_object_serves_as_an_activation() -> None:
    # E[sin(a·x) sin(b·x)] = exp(−(|a|² + |b|²)/2) sinh(a·b).
    loss = popgrad.loss(popgrad.Network([1, 0]), popgrad.Network([0.6, 0.8]), Sine())
    assert loss == pytest.approx((math.sinh(1) - math.sinh(0.6)) / math.e, rel=1e-11)


def test_a_vectorized_activation_gets_arrays_and_may_return_a_constant(rng: np.random.Generator) -> None:
    sizes = set()

    class Square:
        vectorized = True

        def value(self, z: Any) -> Any:
            sizes.add(z.size)
            return z * z

        def derivative(self, z: Any) -> Any:
            return 2 * z

        def second_derivative(self, z: Any) -> Any:
            return 2

    student, teacher = random_network(rng, 3), random_network(rng, 2)
    expected = popgrad.hessian(student, teacher, popgrad.Polynomial([0, 0, 1]))
    assert_allclose(popgrad.hessian(student, teacher, Square()), expected, atol=1e-11)
    assert min(sizes) > 50

    class Short(Square):
        def value(self, z: Any) -> Any:
            return z[1:]

    with pytest.raises(ValueError, match="value: the result is 62 x 1; it must be 63 x 1"):
        popgrad.loss(student, teacher, Short())


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)
def test_a_built_in_activation_has_the_methods_of_a_users(activation: Any) -> None:
    z = np.array([[-2.0, -0.3], [0.4, 3.0]])
    assert_allclose(activation.value(z), ACTIVATIONS[activation](z), rtol=1e-14)
    assert isinstance(activation.value(1), float)
    for function, slope in (
        (activation.value, activation.derivative),
        (activation.derivative, activation.second_derivative),
    ):
        assert_allclose(slope(z), (function(z + 1e-6) - function(z - 1e-6)) / 2e-6, atol=1e-8)


def test_a_subclass_that_overrides_a_method_is_an_activation_of_its_own(rng: np.random.Generator) -> None:
    class Raised(popgrad.Erf):
        def value(self, z: Any, /) -> Any:
            return super().value(z) + 1

    student, silent = popgrad.Network(rng.normal(size=3)), popgrad.Network(np.zeros((3, 0)))
    assert popgrad.optimal_output_bias(student, silent, Raised()) == pytest.approx(-1)
    with pytest.raises(ValueError, match="an instance such as"):
        popgrad.loss(student, silent, popgrad.Erf)  # type: ignore[call-overload, unused-ignore]


def test_a_teacher_may_have_its_own_activation_also_after_pickling() -> None:
    # A linear student w on a unit teacher 2 He₁ + He₃ has J = (|w − 2v|² + 3!)/2.
    student, teacher = popgrad.Network([1, 1]), popgrad.Network([1, 0])
    linear, cubic = popgrad.Polynomial([0, 1]), popgrad.Hermite([0, 2, 0, 1])
    landscape = pickle.loads(pickle.dumps(popgrad.NetworkLandscape(teacher, linear, teacher_activation=cubic)))
    assert landscape.loss([1, 1]) == pytest.approx(4)
    assert popgrad.loss(student, teacher, linear, teacher_activation=cubic) == pytest.approx(4)
    assert_allclose(popgrad.gradient(student, teacher, linear, teacher_activation=cubic).weights, [[-1], [1]])


def test_an_exception_in_an_activation_reaches_the_caller() -> None:
    class Broken(Sine):
        value = staticmethod(lambda z: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        popgrad.loss(popgrad.Network(np.eye(3)), popgrad.Network(np.ones(3)), Broken())


@pytest.mark.parametrize("method", ["L-BFGS-B", "trust-ncg", "trust-exact"])
def test_scipy_minimize_finds_the_published_minimum(method: str, example: popgrad.BlockPoint) -> None:
    landscape = popgrad.Landscape(np.eye(6))

    def matrix(flat: Any) -> Any:
        return flat.reshape(6, 6, order="F")

    curvature: dict[str, Any] = {
        "trust-ncg": {"hessp": lambda w, step: landscape.hessian_times(matrix(w), matrix(step)).ravel("F")},
        "trust-exact": {"hess": lambda w: landscape.hessian(matrix(w))},
    }
    found = minimize(
        lambda w: landscape.loss(matrix(w)),
        1.1 * popgrad.to_dense(example).ravel("F"),
        jac=lambda w: landscape.gradient(matrix(w)).ravel("F"),
        method=method,
        tol=1e-12,
        **curvature.get(method, {}),
    )
    assert found.fun == pytest.approx(0.025080581002463, abs=1e-10)


def test_scipy_solve_ivp_follows_the_same_flow(rng: np.random.Generator) -> None:
    start, teachers = rng.normal(size=(2, 4, 3))
    landscape = popgrad.Landscape(teachers)
    times = [0.5, 2, 10]
    path = solve_ivp(
        lambda t, w: -landscape.gradient(w.reshape(4, 3)).ravel(),
        (0, 10),
        start.ravel(),
        "DOP853",
        times,
        rtol=1e-12,
        atol=1e-12,
    )
    assert_allclose(popgrad.flow(landscape, start, times).points, path.y.T.reshape(3, 4, 3), atol=1e-8)
