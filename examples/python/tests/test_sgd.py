"""Online SGD from Python: the shapes of its results, its Python callbacks, and a plain NumPy simulation beside it."""

import math
import pickle

import numpy as np
import popgrad
import pytest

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
    assert halved == popgrad.sgd(RELU, START, [20], step=0.05, runs=20)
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
