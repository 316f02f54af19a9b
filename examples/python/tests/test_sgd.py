"""Online SGD from Python: the shapes of its results, its Python callbacks, and a plain NumPy simulation beside it."""

import dataclasses
import math
import pickle
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose

TEACHERS = np.eye(5, 2)
START = np.random.default_rng(0).normal(size=(5, 3)) / 3
RELU = popgrad.Landscape(TEACHERS)


def test_the_gradient_noise_is_that_of_samples() -> None:
    inputs = np.random.default_rng(1).normal(size=(200_000, 5))
    error = np.maximum(inputs @ START, 0).sum(1) - np.maximum(inputs @ TEACHERS, 0).sum(1)
    active = inputs @ START > 0
    products = (active[:, :, None] & active[:, None]) * (error**2 + 0.3**2)[:, None, None]
    found = popgrad.gradient_noise(RELU, START, label_noise=0.3)
    assert (abs(found - products.mean(0)) < 5 * products.std(0) / math.sqrt(len(inputs))).all()


def test_runs_scatter_round_the_limit() -> None:
    d = 20_000
    runs = popgrad.sgd(RELU, START, [0, d, 2 * d], step=0.5 / d, dimension=d, label_noise=0.3, runs=24)
    limit = popgrad.sgd_limit(RELU, START, [0, 1, 2], rate=0.5, label_noise=0.3)
    assert runs.status == limit.status == popgrad.Status.completed
    assert (runs.loss.shape, runs.r.shape, runs.top.shape, runs.weights.size) == ((24, 3), (24, 3, 3, 2), (24, 3, 3), 0)
    assert (abs(runs.q.mean(0) - limit.q) < 5 * runs.q.std(0) / math.sqrt(24) + 1e-14).all()
    assert pickle.loads(pickle.dumps((runs, limit))) == (runs, limit)


def test_a_schedule_scales_each_step_on_any_thread() -> None:
    halved = popgrad.sgd(RELU, START, [30], step=0.1, schedule=lambda n: 0.5 * (n < 20), runs=20, threads=3)
    assert dataclasses.replace(halved, steps=np.array([20])) == popgrad.sgd(RELU, START, [20], step=0.05, runs=20)
    with pytest.raises(ZeroDivisionError):
        popgrad.sgd(RELU, START, [30], step=0.01, schedule=lambda n: 1 / abs(n - 7), runs=20, threads=3)


def test_a_python_activation_takes_the_steps_of_the_built_in_one() -> None:
    class Tanh:
        value = math.tanh
        derivative = staticmethod(lambda z: 1 - math.tanh(z) ** 2)
        second_derivative = staticmethod(lambda z: -2 * math.tanh(z) * (1 - math.tanh(z) ** 2))

    own, built_in = (
        popgrad.sgd(
            popgrad.NetworkLandscape(popgrad.Network(TEACHERS), each),
            START,
            [50],
            step=0.1,
            dimension=8,
            keep_weights=True,
        )
        for each in (Tanh(), popgrad.Tanh())
    )
    assert own.weights.shape == (1, 1, 8, 3)
    np.testing.assert_allclose(own.weights, built_in.weights, atol=1e-12)


def test_a_start_at_a_huge_dimension_comes_from_its_overlaps() -> None:
    drawn = popgrad.random_overlaps(3, np.eye(2), 1e9, seed=4)  # type: ignore[arg-type]
    assert 1e-6 < abs(drawn.r).max() < 2e-4
    stored = popgrad.Overlaps(drawn.q.astype(np.float32), drawn.r.tolist(), drawn.t)
    weights = popgrad.weights_from_overlaps(stored)
    np.testing.assert_allclose(weights.teachers, TEACHERS, atol=1e-14)
    np.testing.assert_allclose(popgrad.overlaps(weights.students, weights.teachers).r, drawn.r, atol=1e-14)


def test_divergence_is_a_status() -> None:
    limit = popgrad.sgd_limit(RELU, START, [0.01, 1e6], rate=10)
    assert limit.status == popgrad.Status.diverged and np.isnan(limit.loss).tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "value"), [("step", -1), ("batch", 0), ("batch", 1.5), ("dimension", 4), ("dimension", 0), ("schedule", 3)]
)
def test_a_bad_option_is_refused_by_name(name: str, value: float) -> None:
    with pytest.raises(ValueError, match=f"sgd: {name} is"):
        popgrad.sgd(RELU, START, [1], **{"step": 0.1, name: value})  # type: ignore[arg-type]


def two_heads(laws: list[popgrad.GaussianInputs]) -> Any:
    """Three tasks in four dimensions. The second has a constant label, and the third a head of its own."""
    teachers = [popgrad.Network(np.eye(4, 2), [1, -1]), popgrad.Network(np.zeros((4, 0)), output_bias=1)]
    teachers += [popgrad.Network(np.ones(4) / 2, biases=[0.3])]
    trained = popgrad.Trained(top=True, biases=True)
    tasks = [
        popgrad.NetworkLandscape(v, popgrad.Tanh(), trained, inputs=x) for v, x in zip(teachers, laws, strict=True)
    ]
    return popgrad.mixture(tasks, [0.5, 0.75, 0.75], [0, 0, 1])


def plain_runs(mixed: Any, laws: list[Any], point: Any, d: int, batch: int, is_on_sphere: bool, runs: int) -> Any:
    """Four steps of 0.15 under the decay 0.5 and the label noise 0.4, with every coordinate drawn."""
    random, every = np.random.default_rng(1), np.arange(runs)
    w, top, b = (
        np.repeat(each[None], runs, 0) for each in (np.pad(point[:4], ((0, d - 4), (0, 0))), point[4:6], point[6])
    )
    w /= np.linalg.norm(w, axis=1, keepdims=True) if is_on_sphere else 1
    for _ in range(4):
        slopes = [0.5 * w, 0.5 * top, 0.5 * b]
        for _ in range(batch):
            x, labels, task = (
                random.normal(size=(runs, d)),
                np.zeros(runs),
                random.choice(3, runs, p=[0.25, 0.375, 0.375]),
            )
            for m, (law, v) in enumerate(zip(laws, [each.teacher for each in mixed.landscapes], strict=True)):
                own, is_white = x[task == m], np.ptp(law.variances) == 0
                own[:, :4] = own[:, : law.factor.shape[1]] @ law.factor.T + law.mean
                own[:, 4:] *= np.sqrt(law.variances[0]) if is_white else 1
                x[task == m] = own
                labels[task == m] = np.tanh(own[:, :4] @ v.weights + v.biases.sum()) @ (
                    v.top if m == 0 else np.ones(m - 1)
                )
                labels[task == m] += v.output_bias
            values, head = np.tanh(np.einsum("rd,rdk->rk", x, w) + b), task // 2
            error = 2 / batch * ((values * top[every, head]).sum(1) - labels + 0.4 * random.normal(size=runs))[:, None]
            delta = error * top[every, head] * (1 - values**2)
            slopes[0] += x[:, :, None] * delta[:, None]
            slopes[1][every, head] += error * values
            slopes[2] += delta
        slopes[0] -= w * (w * slopes[0]).sum(1, keepdims=True) * is_on_sphere
        w, top, b = (each - 0.15 * slope for each, slope in zip((w, top, b), slopes, strict=True))
        w /= np.linalg.norm(w, axis=1, keepdims=True) if is_on_sphere else 1
    return w.transpose(0, 2, 1) @ w, w[:, :4].transpose(0, 2, 1) @ np.c_[np.eye(4, 2), np.ones(4) / 2], top, b


MEANS = np.random.default_rng(2).normal(size=(3, 4)) / 2
WHITE = [popgrad.GaussianInputs(mean, variances=[each] * 4) for mean, each in zip(MEANS, [1, 0.3, 2.5], strict=True)]
COLOURED = [
    WHITE[2],
    popgrad.GaussianInputs(MEANS[1], variances=[2, 0, 1, 0.3]),
    popgrad.GaussianInputs(MEANS[0], MEANS.T @ MEANS),
]


@pytest.mark.parametrize(
    ("laws", "d", "batch", "is_on_sphere"),
    [
        (WHITE, 12, 1, False),
        (WHITE, 12, 2, True),
        (COLOURED, 5, 1, False),
        (COLOURED, 4, 2, True),
        (COLOURED, 12, 1, False),
    ],
)
def test_sgd_on_a_mixture_has_the_law_of_plain_sgd(laws: list[Any], d: int, batch: int, is_on_sphere: bool) -> None:
    mixed, point, runs = two_heads(laws), np.random.default_rng(3).normal(size=(7, 2)) / 2, 1500
    landscape: Any = popgrad.with_weight_decay(mixed, 0.5)
    landscape = popgrad.on_sphere(landscape) if is_on_sphere else landscape
    found = popgrad.sgd(landscape, point, [4], step=0.15, dimension=d, batch=batch, label_noise=0.4, runs=runs)
    ours, theirs = (
        np.exp(3j * np.hstack([each.reshape(runs, -1) for each in fields])).view(float)
        for fields in (
            (found.q, found.r, found.top, found.biases),
            plain_runs(mixed, laws, point, d, batch, is_on_sphere, runs),
        )
    )
    assert (abs(ours.mean(0) - theirs.mean(0)) < 4.5 * np.sqrt((ours.var(0) + theirs.var(0)) / runs) + 1e-12).all()


@pytest.mark.parametrize("laws", [WHITE, COLOURED])
def test_each_task_has_its_loss_and_a_share_of_zero_is_never_drawn(laws: list[Any]) -> None:
    mixed, point = two_heads(laws), np.random.default_rng(3).normal(size=(7, 2)) / 2
    options: Any = {"step": 0.05, "keep_weights": True, "shares": lambda n: [1, 3, 0] if n < 20 else [0, 0, 1]}
    runs = popgrad.sgd(popgrad.with_weight_decay(mixed, popgrad.LayerDecay(0.1)), point, [20, 40], runs=6, **options)
    assert (runs.top[:, 0, 1] == point[5]).all() and (runs.top[:, 0, 0] == runs.top[:, 1, 0]).all()
    assert (runs.top[:, 1] != point[4:6]).all()
    end = np.vstack([runs.weights[5, 1], runs.top[5, 1], runs.biases[5, 1]])
    np.testing.assert_allclose(runs.task_losses[5, 1], mixed.task_losses(end), rtol=1e-12)
    np.testing.assert_allclose(runs.loss[5, 1], mixed.loss(end) + 0.05 * (end[:4] ** 2).sum(), rtol=1e-12)
    shard = popgrad.sgd(popgrad.with_weight_decay(mixed, popgrad.LayerDecay(0.1)), point, [40], first_run=5, **options)
    assert (shard.weights[0, 0] == runs.weights[5, 1]).all()


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ([1, 1], r"shares\(0\) has 2 entries"),
        ([1, -1, 1], r"shares\(0\)\[1\] is -1"),
        ([1, 1, np.inf], "is inf"),
        ([0, 0, 0], "the sum of"),
    ],
)
def test_bad_shares_are_refused_by_name(shares: list[float], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        popgrad.sgd(two_heads(WHITE), np.ones((7, 2)), [1], step=0.1, shares=lambda _: shares)


def test_the_inputs_under_a_spectrum_are_independent_and_normal() -> None:
    """From zero, with the constant label 1, one step of a linear neuron gives its input."""
    variances = np.linspace(0.5, 2, 100_001)
    teacher, inputs = (
        popgrad.Network(np.zeros((len(variances), 0)), output_bias=1),
        popgrad.GaussianInputs(variances=variances),
    )
    landscape = popgrad.NetworkLandscape(teacher, popgrad.Polynomial([0, 1]), inputs=inputs)
    x = popgrad.sgd(landscape, 0 * variances, [1], step=1, keep_weights=True).weights.ravel() / np.sqrt(variances)
    cdf = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in np.sort(x)])
    assert abs(cdf - np.linspace(0, 1, len(x))).max() < 2 / math.sqrt(len(x))
    for each in (x, (x**2 - 1) / math.sqrt(2)):
        correlations = np.fft.irfft(abs(np.fft.rfft(each)) ** 2, len(x))[1:] / len(x)
        assert abs(correlations).max() < 5.5 / math.sqrt(len(x))


@pytest.mark.parametrize(
    ("inputs", "loss"),
    [
        (None, 0.0972469118378648),
        (popgrad.GaussianInputs(np.zeros(5), 2 * np.eye(5)), 0.240553290775289),
        (popgrad.GaussianInputs(np.ones(5), np.diag([3, 2, 0, 0.7, 5])), 0.13264100995089412),
        (popgrad.GaussianInputs(covariance=START @ START.T), 0.054247481537735766),
    ],
)
def test_seeded_runs_have_the_numbers_of_release_5f5b5f5(inputs: Any, loss: float) -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network(TEACHERS), popgrad.Erf(), inputs=inputs)
    runs = popgrad.sgd(landscape, START, [30], step=0.05, batch=2, label_noise=0.1, dimension=20, seed=3)
    assert runs.loss[0, 0] == pytest.approx(loss, rel=1e-10)


def test_coordinates_that_no_neuron_uses_may_be_left_out() -> None:
    padded = popgrad.Landscape(np.eye(7, 2)), np.pad(START, ((0, 2), (0, 0)))
    options: Any = {"step": 0.1, "keep_weights": True}
    assert popgrad.sgd(*padded, [9], dimension=5, **options) == popgrad.sgd(RELU, START, [9], **options)


def test_a_run_that_blows_up_has_diverged_before_it_overflows() -> None:
    def run(rate: float) -> popgrad.SgdRuns:
        return popgrad.sgd(popgrad.Landscape(np.eye(2, 1)), [0.1, 1], [20_000], step=rate / 200, dimension=200)

    assert run(3).status == popgrad.Status.diverged and np.isfinite(run(3).loss).all()
    assert run(1).status == popgrad.Status.completed


def test_without_overlaps_the_memory_is_linear_in_the_width() -> None:
    start = np.random.default_rng(0).normal(size=(5, 30_000))
    with pytest.raises(ValueError, match="turn off keep_overlaps"):
        popgrad.sgd(RELU, start, [1], step=0.1)
    assert popgrad.sgd(RELU, start, [], step=0.1, keep_overlaps=False).q.size == 0
    with_, without = (popgrad.sgd(RELU, START, [9], step=0.1, keep_overlaps=each) for each in (True, False))
    assert with_.loss == without.loss and without.q.size == without.r.size == 0


def test_more_neurons_than_dimensions_run_from_their_overlaps(rng: np.random.Generator) -> None:
    students, teachers = rng.normal(size=(3, 4)), np.eye(3, 2)
    start = popgrad.weights_from_overlaps(popgrad.overlaps(students, teachers))
    given = popgrad.sgd(popgrad.Landscape(start.teachers), start.students, [0, 5], step=0.1, dimension=3)
    assert_allclose(given.q, popgrad.sgd(popgrad.Landscape(teachers), students, [0, 5], step=0.1).q, atol=1e-12)
    with pytest.raises(ValueError, match="dimension is 2"):
        popgrad.sgd(popgrad.Landscape(start.teachers), start.students, [5], step=0.1, dimension=2)
