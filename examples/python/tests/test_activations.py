"""Activations of one's own with kinks, in any unit, and what Sigmoid and Silu share with their siblings."""

import math
import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ALL = popgrad.Trained(top=True, biases=True)
Function = Callable[[Any], Any]


def own(value: Function, derivative: Function, second_derivative: Function = np.zeros_like, **more: Any) -> Any:
    return SimpleNamespace(
        value=value, derivative=derivative, second_derivative=second_derivative, vectorized=True, **more
    )


def clipped(low: float, high: float, **more: Any) -> Any:
    return own(lambda z: np.clip(z, low, high), lambda z: 1.0 * ((low < z) & (z < high)), **more)


def landscape_of(teacher: Any, activation: Any, **options: Any) -> Any:
    return popgrad.NetworkLandscape(popgrad.Network(teacher[:-2], teacher[-2], teacher[-1]), activation, ALL, **options)


def near_teachers(rng: np.random.Generator, norm: float) -> tuple[Any, Any]:
    """Students at several distances from their teachers, one of them opposite."""
    teacher = rng.normal(size=(5, 5))
    point = teacher + rng.normal(size=(5, 5)) * [1e-7, 0.03, 0.3, 0.6, 3]
    point[:3, 1] *= -1
    for each in (teacher, point):
        each[[0, 1, 2, 4]] *= norm / math.sqrt(3)
    return point, teacher


def derivatives(landscape: Any, point: Any) -> list[Any]:
    along = np.cos(np.arange(point.size)).reshape(point.shape)
    calls = landscape.loss, landscape.gradient, landscape.hessian, lambda p: landscape.hessian_times(p, along)
    return [call(point) for call in calls]


def assert_all_close(found: list[Any], expected: list[Any], tolerance: float) -> None:
    for each, wanted in zip(found, expected, strict=True):
        assert_allclose(each, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def as_relu_pairs(point: Any, teacher: Any, low: float, high: float) -> list[Any]:
    """The `derivatives` under clip(z, low, high) = low + relu(z − low) − relu(z − high), by the chain rule."""
    copies = np.vstack([np.eye(point.size), np.diag(np.tile([1, 1, 1, -1, 1], point.shape[1]))])

    def doubled(columns: Any) -> popgrad.Network:
        top, biases = columns[3], columns[4]
        weights = np.tile(columns[:3], 2)
        return popgrad.Network(weights, np.r_[top, -top], np.r_[biases - low, biases - high], low * top.sum())

    # The constant is one more neuron, of the bias 1 and the top weight low Σ top.
    copies = np.vstack([copies, np.outer([0, 0, 0, low, 0], np.tile([0, 0, 0, 1, 0], point.shape[1]))])
    relu, student = popgrad.NetworkLandscape(doubled(teacher), popgrad.Relu(), ALL), doubled(point)
    wide = np.c_[relu.parameters(student), [0, 0, 0, student.output_bias, 1]]
    hessian = copies.T @ relu.hessian(wide) @ copies
    columns = (
        copies.T @ relu.gradient(wide).ravel("F"),
        hessian @ np.cos(np.arange(point.size)).reshape(5, -1).ravel("F"),
    )
    gradient, product = (each.reshape(5, -1, order="F") for each in columns)
    return [relu.loss(wide), gradient, hessian, product]


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("low", "high", "norm"), [(-1, 1, 0.4), (-1, 1, 8), (0, 6, 3), (-1 / 3, math.pi, 1), (-1e-6, 1e-6, 1e-6)]
)
def test_a_clipped_activation_has_the_derivatives_of_two_relus(
    low: float, high: float, norm: float, listed: bool, rng: np.random.Generator
) -> None:
    point, teacher = near_teachers(rng, norm)
    sigma = clipped(low, high, kinks=[high, low] if listed else None)
    assert_all_close(derivatives(landscape_of(teacher, sigma), point), as_relu_pairs(point, teacher, low, high), 1e-11)


def test_a_kink_beyond_the_search_keeps_the_gradient_right_and_the_hessian_asks_for_it(
    rng: np.random.Generator,
) -> None:
    point, teacher = (each[:, 2:4] for each in near_teachers(rng, 15))
    expected = as_relu_pairs(point, teacher, 0, 30)
    unlisted = landscape_of(teacher, clipped(0, 30))
    # Bisection alone stops at the quadrature's tolerance, which is relative to the terms that cancel in the result.
    output = 15 * np.abs(np.r_[point[3], teacher[3]]).sum()
    assert unlisted.loss(point) == pytest.approx(expected[0], rel=0, abs=1e-12 * output**2)
    assert_allclose(unlisted.gradient(point), expected[1], rtol=0, atol=1e-12 * 15 * output)
    with pytest.raises(ValueError, match=r"list the place in activation\.kinks"):
        unlisted.hessian(point)
    assert_all_close(derivatives(landscape_of(teacher, clipped(0, 30, kinks=30)), point), expected, 1e-11)


CURVED = {
    "hard swish": own(
        lambda z: z * np.clip(z + 3, 0, 6) / 6,
        lambda z: np.where(abs(z) < 3, z / 3 + 0.5, z > 0),
        lambda z: (abs(z) < 3) / 3,
        places=[-3, 3],
    ),
    "SELU": own(
        lambda z: np.where(z > 0, z, 1.67 * np.expm1(np.minimum(z, 0))),
        lambda z: np.where(z > 0, 1, 1.67 * np.exp(np.minimum(z, 0))),
        lambda z: np.where(z > 0, 0, 1.67 * np.exp(np.minimum(z, 0))),
        places=[0],
    ),
    "Huber": own(
        lambda z: np.where(abs(z) < 1.5**0.5, z * z / 2, 1.5**0.5 * abs(z) - 0.75),
        lambda z: np.clip(z, -(1.5**0.5), 1.5**0.5),
        lambda z: 1.0 * (abs(z) < 1.5**0.5),
        places=[-(1.5**0.5), 1.5**0.5],
    ),
}


def normal_rule(breaks: Any, pieces: int) -> tuple[Any, Any]:
    """Gauss–Legendre against the normal density, on equal pieces that are cut at the breaks along the last axis."""
    even = np.broadcast_to(np.linspace(-9, 9, pieces + 1), (*np.shape(breaks)[:-1], pieces + 1))
    edges = np.sort(np.concatenate([even, np.clip(breaks, -9, 9)], -1))[..., None]
    nodes, weights = np.polynomial.legendre.leggauss(20)
    half = np.diff(edges, axis=-2) / 2
    x = edges[..., :-1, :] + half * (1 + nodes)
    shape = (*x.shape[:-2], -1)
    return x.reshape(shape), (half * weights * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)).reshape(shape)


@pytest.mark.parametrize("name", CURVED)
@pytest.mark.parametrize("across", [0.2, 1.5])
def test_curved_pieces_between_kinks_agree_with_a_product_rule(name: str, across: float) -> None:
    sigma, places = CURVED[name], np.array(CURVED[name].places)
    point, teacher = np.array([[2.0], [0], [0.8], [0.3]]), np.array([[1.7], [across], [1.1], [-0.4]])
    x, share = normal_rule((places - 0.3) / 2, 40)
    y, inner = normal_rule((places + 0.4 - 1.7 * x[:, None]) / across, 8)
    z, x, share = 2 * x[:, None] + 0.3, x[:, None], share[:, None] * inner
    error = 0.8 * sigma.value(z) - 1.1 * sigma.value(1.7 * x + across * y - 0.4)
    slope = 0.8 * sigma.derivative(z)
    gradient = [[np.sum(share * error * each)] for each in (slope * x, slope * y, sigma.value(z), slope)]
    landscape = landscape_of(teacher, sigma)
    assert_all_close(derivatives(landscape, point)[:2], [np.sum(share * error**2) / 2, gradient], 1e-12)

    along = np.array([[0.3], [-1], [0.5], [0.7]])
    ahead, behind, far_ahead, far_behind = (landscape.gradient(point + h * along) for h in (3e-4, -3e-4, 6e-4, -6e-4))
    bend = (8 * (ahead - behind) - (far_ahead - far_behind)) / 36e-4
    assert_all_close([landscape.hessian(point) @ along, landscape.hessian_times(point, along)], [bend, bend], 1e-10)


@pytest.mark.parametrize(("activation", "most"), [(clipped(-1, 1), 150), (CURVED["hard swish"], 1500)])
def test_a_kink_costs_few_calls_of_the_activation(activation: Any, most: int) -> None:
    calls = []
    counted = own(lambda z: calls.append(z.size) or activation.value(z), activation.derivative)  # type: ignore[func-returns-value]
    popgrad.gradient(popgrad.Network([2, 0.1]), popgrad.Network([2, 0]), counted)
    assert len(calls) < most


def test_a_neuron_that_rests_on_a_kink_has_no_hessian() -> None:
    landscape = landscape_of(np.array([[1.0], [1], [0]]), clipped(-1, 1))
    with pytest.raises(ValueError, match="student neuron 0 has the pre-activation 1 on every input"):
        landscape.hessian([0, 1, 1])
    assert landscape.hessian([0, 1, 0.5])[2, 2] == pytest.approx(1)


def test_kinks_that_are_no_finite_numbers_are_refused() -> None:
    network = popgrad.Network([1])
    with pytest.raises(ValueError, match=r"activation\.kinks\[1\] is nan"):
        popgrad.loss(network, network, clipped(0, 6, kinks=[0, math.nan]))
    with pytest.raises(ValueError, match=r"teacher_activation\.kinks is .* an array of real numbers"):
        popgrad.loss(network, network, teacher_activation=clipped(0, 6, kinks="six"))


def test_the_search_for_kinks_passes_over_an_overflow_that_no_neuron_reaches() -> None:
    steep = SimpleNamespace(value=lambda z: 1 / (1 + math.exp(-50 * z)), derivative=None, second_derivative=None)
    silent = popgrad.Network(np.zeros((1, 0)))
    expected = popgrad.loss(popgrad.Network([5]), silent, popgrad.Sigmoid())
    assert popgrad.loss(popgrad.Network([0.1]), silent, steep) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_the_quadrature_follows_the_unit_of_an_activation(unit: float) -> None:
    # E[sin(a·x) sin(b·x)] = exp(−(|a|² + |b|²)/2) sinh(a·b).
    sine = own(lambda z: unit * np.sin(z), lambda z: unit * np.cos(z))
    loss = popgrad.loss(popgrad.Network([30]), popgrad.Network([29]), sine)
    assert loss == pytest.approx(unit**2 * (1 - math.exp(-0.5)) / 2, rel=1e-12, abs=0)

    mistyped = own(sine.value, sine.value)
    with pytest.raises(ValueError, match="derivative does not integrate"):
        popgrad.gradient(popgrad.Network([1]), popgrad.Network([2]), mistyped)


@pytest.mark.parametrize("norm", [1, 30])
def test_a_sigmoid_is_a_shifted_tanh_of_half_its_input(norm: float, rng: np.random.Generator) -> None:
    point, teacher = near_teachers(rng, norm)
    sigmoid = pickle.loads(pickle.dumps(landscape_of(teacher, popgrad.Sigmoid(), output_bias="optimal")))
    loss, gradient, hessian, product = derivatives(
        landscape_of(teacher / 2, popgrad.Tanh(), output_bias="optimal"), point / 2
    )
    assert_all_close(derivatives(sigmoid, point), [loss, gradient / 2, hessian / 4, product / 4], 1e-13)


def test_a_silu_less_its_mirror_image_is_linear() -> None:
    w = np.array([7.0, -24])
    student, linear = popgrad.Network(np.c_[w, -w], [1, -1], [3, -3]), popgrad.Network(w + [0, 1], biases=[3])
    loss = popgrad.loss(student, linear, popgrad.Silu(), teacher_activation=popgrad.LeakyRelu(1))
    assert loss == pytest.approx(0.5, rel=1e-11)


def test_a_network_of_square_layers_has_a_neuron_for_each_row(rng: np.random.Generator) -> None:
    first = SimpleNamespace(weight=rng.normal(size=(3, 3)), bias=rng.normal(size=3))
    second = SimpleNamespace(weight=rng.normal(size=(1, 3)), bias=np.array([0.5]))
    assert popgrad.Network.from_layers(first, second) == popgrad.Network(first.weight.T, second.weight, first.bias, 0.5)
    assert_array_equal(popgrad.Network.from_layers(SimpleNamespace(weight=[[1, 2]], bias=None)).weights, [[1], [2]])
    with pytest.raises(ValueError, match=r"second\.weight"):
        popgrad.Network.from_layers(first, first)
