"""What the calls take, and what they refuse."""

import re
import tracemalloc
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import ml_dtypes
import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_array_equal

W = np.array([[1.0, -2, 3], [4, 0, -1], [2, 2, 5], [0, 1, 1]])
V = np.eye(4, 2)
LANDSCAPE = popgrad.Landscape(V)
NETWORK = popgrad.Network(W)


def unaligned(array: Any) -> Any:
    return np.frombuffer(b"\0" + array.T.tobytes(), offset=1).reshape(array.T.shape).T


class Tensor:
    """As PyTorch's, in bfloat16 or in a graph."""

    def __init__(self, array: Any) -> None:
        self.tolist = array.tolist

    def __array__(self, *arguments: object, **keywords: object) -> Any:
        raise TypeError("Got unsupported ScalarType BFloat16")


LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "Fortran order": np.asfortranarray,
    "integers": lambda w: w.astype(np.int16),
    "floats": lambda w: w.astype(np.float32),
    "halves": lambda w: w.astype(np.float16),
    "bfloat16": lambda w: w.astype(ml_dtypes.bfloat16),
    "a tensor that NumPy cannot read": Tensor,
    "big-endian": lambda w: np.asfortranarray(w, ">f8"),
    "lists": lambda w: w.tolist(),
    "every other column": lambda w: np.asfortranarray(w.repeat(2, 1))[:, ::2],
    "every other row": lambda w: np.asfortranarray(w.repeat(2, 0))[::2],
    "negative strides": lambda w: np.asfortranarray(w[:, ::-1])[:, ::-1],
    "unaligned and read-only": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_result(layout: str) -> None:
    students, teachers = LAYOUTS[layout](W), LAYOUTS[layout](V)
    assert_array_equal(popgrad.gradient(students, teachers), LANDSCAPE.gradient(W))
    assert_array_equal(popgrad.Network(students).weights, W)
    assert_array_equal(students.tolist() if hasattr(students, "tolist") else students, W)


def test_a_number_may_be_of_any_real_type() -> None:
    for half in (np.float32(0.5), ml_dtypes.bfloat16(0.5), np.array(0.5), Fraction(1, 2)):
        assert popgrad.Interval(0, half).upper == 0.5  # type: ignore[arg-type]


def test_a_singular_covariance_computed_in_floats_is_accepted(rng: np.random.Generator) -> None:
    samples = rng.normal(size=(10, 20))
    rounded = samples.astype(np.float32)
    inputs = popgrad.GaussianInputs(covariance=rounded.T @ rounded)
    assert_allclose(inputs.factor @ inputs.factor.T, samples.T @ samples, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 3), (3, 1)])
def test_a_vector_may_be_a_row_or_a_column(shape: tuple[int, int]) -> None:
    vector = np.reshape([1.0, 2, 3], shape)
    assert popgrad.Network(W, vector, vector) == popgrad.Network(W, [1, 2, 3], [1, 2, 3])
    assert_array_equal(popgrad.GaussianInputs(vector).mean, [1.0, 2, 3], strict=True)


@pytest.mark.parametrize("shape", [(3, 2), (50, 30), (5,), (1500,), (1, 4), (0, 3)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_small_and_large_arrays_cross_unchanged(shape: tuple[int, ...], order: Any) -> None:
    weights = np.arange(float(np.prod(shape))).reshape(shape, order=order)
    network = popgrad.Network(weights, weights.ravel())
    assert_array_equal(network.weights, weights if weights.ndim == 2 else weights[:, None], strict=True)
    assert_array_equal(network.top, weights.ravel(), strict=True)


def test_a_flat_array_is_one_neuron_and_its_gradient_is_flat() -> None:
    # Against an orthogonal unit teacher, Theorem 1 gives w/2 − v/4 − e/2π.
    assert_allclose(popgrad.gradient([0, 2], [1, 0]), [-0.25, 1 - 0.5 / np.pi], strict=True)
    assert LANDSCAPE.gradient(W[:, 0]).shape == LANDSCAPE.hessian_times(W[:, 0], W[:, 1]).shape == (4,)
    assert LANDSCAPE.gradient(W[:, :1]).shape == (4, 1)


def test_a_row_is_many_neurons_in_one_dimension() -> None:
    assert popgrad.loss([[1, 2]], [[1]]) == pytest.approx(2**2 / 4)


def test_broadcast_and_empty_arrays_are_read_correctly() -> None:
    repeated = np.broadcast_to(W[:, :1].copy(), (4, 3))
    assert_array_equal(LANDSCAPE.gradient(repeated), LANDSCAPE.gradient(repeated.copy()))
    assert LANDSCAPE.gradient(np.zeros((4, 0))).shape == (4, 0)


@pytest.mark.parametrize(("order", "is_copied"), [("F", False), ("C", True)])
def test_only_an_array_that_must_be_copied_is(order: Any, is_copied: bool) -> None:
    students = np.ones((20_000, 4), order=order)
    landscape = popgrad.Landscape(np.ones(20_000))
    tracemalloc.start()  # It sees NumPy's allocations.
    landscape.gradient(students)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak >= students.nbytes) == is_copied


def test_a_landscape_shares_no_memory_with_its_user() -> None:
    teachers = V.copy(order="F")
    landscape = popgrad.Landscape(teachers)
    teachers[:] = 5
    landscape.teachers[:] = 6
    assert_array_equal(landscape.teachers, V)


def test_a_count_may_be_a_whole_float_or_a_numpy_integer() -> None:
    for count in (3.0, np.int32(3)):
        assert popgrad.descend(LANDSCAPE, W, max_steps=count).steps == 3  # type: ignore[arg-type]


MISUSE = {
    "gradient([[1, np.nan]], [[1]])": "gradient: students(0, 1) is nan; it must be finite",
    "loss(W.T, V)": "loss: students.rows() is 3; it must equal teachers.rows(), which is 4 (a column is a neuron)",
    "loss(np.ones((2, 2, 2)), V)": "loss: students.ndim is 3; it must be 2, or 1 for one column",
    "loss(W, 1)": "loss: teachers.ndim is 0",
    "loss([1j], [1])": "loss: students is [1j]; it must be an array of real numbers",
    "loss(W.astype(np.complex64), V)": "it must be an array of real numbers",
    "loss(np.zeros(4, 'f8, f8'), V)": "it must be an array of real numbers",
    "loss(np.ma.masked_equal(W, 1), V)": "loss: students is masked",
    "loss(list(np.ma.masked_equal(W, 1)), V)": "loss: students is masked",
    "loss([[np.ma.masked]], [[1]])": "loss: students is masked",
    "Network(W, np.ma.masked_equal([1, 2, 3], 1))": "Network: top is masked",
    "Network(W, np.eye(2))": "Network: top.shape is (2, 2); it must be 1-D, one row or one column",
    "descend(LANDSCAPE, W, step=np.complex64(1))": "it must be a real number",
    "descend(LANDSCAPE, W, step=np.ma.masked)": "descend: step is masked",
    "descend(LANDSCAPE, W, method='adam')": "descend: method is 'adam'; it must be popgrad.GradientDescent(), Mom",
    "census(LANDSCAPE, method=Momentum(1))": "census: method.momentum is 1; it must be at least 0 and below 1",
    "descend(LANDSCAPE, W, record_steps=[2, 1])": "descend: record_steps",
    "lowest_modes(LANDSCAPE, W, 1000)": "lowest_modes: count is 1000",
    "barrier(LANDSCAPE, W, W[:, :1])": "barrier: end is",
    "on_sphere(LANDSCAPE).loss(0 * W)": "on_sphere cannot scale it to the norm 1",
    "with_learning_rates(LANDSCAPE, LayerRates(top=0))": "with_learning_rates: rates.top is 0",
    "loss(['1'], [1])": "loss: students is ['1']",
    "loss([[1], [1, 2]], [1])": "loss: students is [[1], [1, 2]]",
    "Landscape(None)": "Landscape: teachers is None",
    "hessian(0 * W, V)": "hessian: students.col(0) is zero",
    "hessian(np.ones((200, 200)), np.ones(200))": "a dense Hessian may have at most 16384 rows",
    "descend(LANDSCAPE, W, step=-1)": "descend: step is -1; it must be positive and finite",
    "descend(LANDSCAPE, W, step='big')": "descend: step is 'big'; it must be a real number",
    "descend(LANDSCAPE, W, max_steps=2.5)": "descend: max_steps is 2.5; it must be a whole number",
    "descend(LANDSCAPE, W, progress=3)": "descend: progress is 3",
    "descend(V, W)": "it must be a popgrad.Landscape or a popgrad.NetworkLandscape",
    "flow(LANDSCAPE, W, [2, 1])": "flow: times[1] is 1",
    "flow(LANDSCAPE, W, [[1, 2]])": "flow: times.ndim is 2",
    "census(LANDSCAPE, seed=-1)": "census: seed is -1; it must be at least 0",
    "census(LANDSCAPE, runs=2**70)": "it must be at most 9223372036854775807",
    "census(LANDSCAPE, shortcuts='no')": "census: shortcuts is 'no'; it must be True or False",
    "census(LANDSCAPE, start=W)": "it must be a function of (run, generator)",
    "census(LANDSCAPE, start=lambda run, rng: None)": "census: the result of start is None",
    "loss(NETWORK, V)": "it must be a popgrad.Network",
    "loss(NETWORK, NETWORK, Erf)": "it must be an instance such as popgrad.Erf()",
    "loss(NETWORK, NETWORK, output_bias='best')": "loss: output_bias is 'best'; it must be one of fixed, optimal",
    "loss(NETWORK, NETWORK, inputs=1)": "loss: inputs is 1; it must be a popgrad.GaussianInputs",
    "loss(Network(W, top=[1]), NETWORK)": "loss: student.top.size() is 1",
    "GaussianInputs(covariance=[[-1]])": "it must be positive semidefinite",
    "BlockPoint([1.5], [[1]], [0])": "BlockPoint: sizes[0] is 1.5; it must be a whole number",
    "with_weight_decay(LANDSCAPE, -1)": "with_weight_decay: decay is -1",
    "with_weight_decay(LANDSCAPE, LayerDecay(top='a'))": "LayerDecay: top is 'a'",
    "with_weight_decay(Landscape, 1)": "with_weight_decay: landscape is <class",
    "certify(LANDSCAPE, W, polish_radius=-1)": "polish_radius is -1",
    "Interval(2, 1)": "Interval: lower is 2 and upper is 1",
}


@pytest.mark.parametrize("call", MISUSE)
def test_misuse_is_a_value_error_that_names_the_argument(call: str) -> None:
    with pytest.raises(ValueError, match=re.escape(MISUSE[call])):
        eval(call, vars(popgrad) | globals())


WRONG_CALLS = {
    "to_dense(W, 1)": "to_dense: the call is to_dense(ndarray, int); it must be to_dense(point)",
    "descend(LANDSCAPE, W, rate=1)": "descend(Landscape, ndarray, rate=int); it must be descend(landscape, students, *",
    "loss(NETWORK)": "or loss(students, teachers)",
    "LANDSCAPE.loss()": "the call is loss(Landscape); it must be loss(self, students)",
    "Landscape(V, V)": "Landscape: the call is Landscape(ndarray, ndarray); it must be Landscape(teachers)",
}


@pytest.mark.parametrize("call", WRONG_CALLS)
def test_a_call_that_fits_no_signature_is_shown_the_right_one(call: str) -> None:
    with pytest.raises(TypeError, match=re.escape(WRONG_CALLS[call])):
        eval(call, vars(popgrad) | globals())
