"""Spectra, mixtures of tasks and polynomial targets."""

import copy
import itertools
import math
from typing import Any

import numpy as np
import popgrad as pg
import pytest
from numpy.polynomial.hermite_e import hermegauss, hermeval
from numpy.testing import assert_allclose, assert_array_equal
from popgrad import GaussianInputs, Kind, Network, NetworkLandscape, Trained

BOTH, ALL = Trained(top=True), Trained(top=True, biases=True)


def normal(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).normal(size=shape)


def xor(activation: Any, d: int = 4, spread: Any = 0.25, **options: Any) -> list[NetworkLandscape]:
    centres, options = np.r_[np.eye(2, d), -np.eye(2, d)], {"trained": ALL, **options}
    return [
        NetworkLandscape(
            Network(np.zeros((d, 0)), output_bias=label),
            activation,
            inputs=GaussianInputs(centre, variances=spread * np.ones(d)),
            **options,
        )
        for centre, label in zip(centres, [1, -1, 1, -1], strict=True)
    ]


def test_variances_act_as_the_dense_covariance_in_turned_coordinates() -> None:
    variances, mean, v, point = np.array([2, 0, 0.5, 3]), normal(4), normal(4, 2, seed=1), normal(6, 3, seed=2)
    turn = np.eye(6)
    turn[:4, :4] = axes = np.linalg.qr(normal(4, 4))[0]
    dense = NetworkLandscape(
        Network(axes @ v), pg.Gelu(), ALL, inputs=GaussianInputs(axes @ mean, axes * variances @ axes.T)
    )
    for inputs in (GaussianInputs(mean, variances=variances), GaussianInputs(mean, np.diag(variances))):
        landscape, each = (
            NetworkLandscape(Network(v), pg.Gelu(), ALL, inputs=copy.copy(inputs)),
            np.kron(np.eye(3), turn),
        )
        assert_allclose(turn @ landscape.gradient(point), dense.gradient(turn @ point), atol=1e-12)
        assert_allclose(each @ landscape.hessian(point) @ each.T, dense.hessian(turn @ point), atol=1e-11)
        assert_allclose(inputs.factor @ inputs.factor.T, np.diag(inputs.variances), atol=1e-15)
        assert inputs.factor.shape == (4, 3)


def test_a_spectrum_needs_no_square_matrix() -> None:
    """That would take 320 GB."""
    root, (w, v) = np.arange(1.0, 200_001)[:, None] ** -0.75, normal(2, 200_000, 2)
    landscape = NetworkLandscape(Network(v), inputs=GaussianInputs(variances=root[:, 0] ** 2))
    assert_allclose(landscape.gradient(w), root * pg.gradient(root * w, root * v), atol=1e-13)
    assert pg.descend(landscape, w, max_steps=2).loss < landscape.loss(w)


@pytest.mark.parametrize("inputs", [GaussianInputs(np.zeros(3), np.eye(3)), GaussianInputs(variances=np.ones(3))])
def test_inputs_that_are_standard_count_as_such(inputs: GaussianInputs) -> None:
    landscape = NetworkLandscape(Network(np.eye(3)), inputs=inputs)
    assert pg.certify(landscape, np.eye(3)).verdict == pg.certify(pg.Landscape(np.eye(3)), np.eye(3)).verdict
    with pytest.raises(ValueError, match="inputs has dimension 3"):
        NetworkLandscape(Network(np.eye(4)), inputs=inputs)


def test_an_input_of_variance_zero_is_exactly_constant() -> None:
    factor = np.array([1e8, 1, 0, 1e-3, 1e5])[:, None] * normal(5, 4)
    assert_array_equal(GaussianInputs(covariance=factor @ factor.T).factor[2], 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variances": [1, -1e-3]}, r"variances\(1\) is -0.001"),
        ({"variances": [1, np.inf]}, "variances.* is inf"),
        ({"variances": [1, 2], "mean": [0, 0, 0]}, "variances is 2 x 1"),
        ({"variances": [1, 2], "covariance": np.eye(2)}, "both given"),
        ({"covariance": np.diag([1, -2])}, "eigenvalue -2"),
    ],
)
def test_bad_variances_are_refused_by_name(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        GaussianInputs(**arguments)


def varied_tasks(**options: Any) -> list[NetworkLandscape]:
    """The first three have the same inputs."""
    shared = GaussianInputs([0.3, -0.5], [[1, 0.3], [0.3, 0.5]])
    inputs = [shared, shared, shared, GaussianInputs([1, 0]), GaussianInputs(variances=[0.5, 0.2])]
    teachers = [Network(normal(2, m % 3, seed=m) / 2, normal(m % 3), normal(m % 3, seed=9), m / 3) for m in range(1, 6)]
    return [
        NetworkLandscape(each, pg.Erf(), ALL, inputs=law, **options) for each, law in zip(teachers, inputs, strict=True)
    ]


WEIGHTS, HEADS = [0.5, 0.2, 1, 0.7, 0.1], [0, 0, 1, 1, 0]


def test_a_mixture_is_the_weighted_sum_over_the_rows_of_each_head() -> None:
    tasks, point = varied_tasks(), normal(5, 3) / 2
    mixed = copy.deepcopy(pg.mixture(iter(tasks), WEIGHTS, HEADS))
    losses, gradient, hessian = [], np.zeros((5, 3)), np.zeros((15, 15))
    for task, weight, head in zip(tasks, WEIGHTS, HEADS, strict=True):
        rows = np.eye(5)[[0, 1, 2 + head, 4]]
        losses.append(task.loss(rows @ point))
        gradient += weight * rows.T @ task.gradient(rows @ point)
        hessian += weight * np.kron(np.eye(3), rows.T) @ task.hessian(rows @ point) @ np.kron(np.eye(3), rows)
    assert_allclose(mixed.task_losses(point), losses, atol=1e-13)
    assert_allclose(mixed.loss(point), np.dot(WEIGHTS, losses), atol=1e-13)
    assert_allclose(mixed.gradient(point), gradient, atol=1e-13)
    assert_allclose(mixed.hessian(point), hessian, atol=1e-12)
    assert_allclose(mixed.hessian_times(point, point).ravel("F"), hessian @ point.ravel("F"), atol=1e-12)
    nested = pg.mixture([pg.mixture(tasks[:4], WEIGHTS[:4], HEADS[:4]), tasks[4]], [1, WEIGHTS[4]])
    assert_allclose(nested.gradient(point), gradient, atol=1e-13)


def test_an_optimal_output_bias_is_the_best_one_for_each_head() -> None:
    mixed, point = pg.mixture(varied_tasks(output_bias="optimal"), WEIGHTS, HEADS), normal(5, 3) / 2
    best = np.array([mixed.network(point, head).output_bias for head in (0, 1)])

    def loss(biases: Any) -> float:
        tasks = [varied_tasks(student=Network(output_bias=biases[head]))[m] for m, head in enumerate(HEADS)]
        return pg.mixture(tasks, WEIGHTS, HEADS).loss(point)

    assert_allclose(mixed.loss(point), loss(best), atol=1e-13)
    assert_allclose([loss(best + move) - loss(best - move) for move in np.eye(2)], 0, atol=1e-13)
    assert pg.check_landscape(mixed, point).passed


def relu_tasks(d: int, trained: Trained = BOTH) -> list[NetworkLandscape]:
    return [NetworkLandscape(Network(np.eye(d)[:, [m, m + 1]], [1, m - 2]), trained=trained) for m in (0, 1)]


def unseen_tasks() -> list[NetworkLandscape]:
    """No input has the last coordinate. The two before have one variance in each task, and may be rotated."""
    laws = [GaussianInputs(np.eye(6)[0], variances=[1, 2, 3, 2, 2, 0]), GaussianInputs(variances=[2, 1, 1, 5, 5, 0])]
    return [NetworkLandscape(Network(np.eye(6, 1)), pg.Tanh(), ALL, inputs=each) for each in laws]


@pytest.mark.parametrize(
    ("landscape", "rows"),
    [
        (pg.mixture(xor(pg.Relu(), 6)), 8),
        (pg.mixture(xor(pg.Tanh(), 5, [1, 1, 2, 3, 4], output_bias="optimal")), 7),
        (pg.mixture(relu_tasks(7), heads=[0, 1]), 9),
        (pg.mixture(relu_tasks(3), [1, 0], [0, 1]), 5),
        (pg.mixture(unseen_tasks()), 8),
    ],
)
def test_a_mixture_and_its_wrappers_keep_their_traits(landscape: pg.Mixture, rows: int) -> None:
    point = normal(rows, 2) / 2
    claims = {claim.name: claim.finding for claim in pg.check_landscape(landscape, point).claims}
    assert claims["flat_directions"] == pg.Finding.holds
    basis = normal(2 * rows, 3)
    assert pg.check_landscape(pg.tied(landscape, basis), [0.1, 0.2, -0.3]).passed
    for each in (landscape, pg.on_sphere(landscape), pg.with_weight_decay(landscape, pg.LayerDecay(0.1, 0.2, 0.3))):
        assert pg.check_landscape(each, point).passed


def test_the_layers_of_a_point_include_every_head() -> None:
    mixed, point = pg.mixture(relu_tasks(3, ALL), heads=[0, 1]), normal(6, 2)
    decayed = pg.with_weight_decay(mixed, pg.LayerDecay(1, 2, 3))
    assert_allclose(decayed.gradient(point) - mixed.gradient(point), np.c_[[1, 1, 1, 2, 2, 3]] * point, atol=1e-14)
    end = pg.descend(pg.on_sphere(mixed), point, max_steps=3).point
    assert_allclose(np.linalg.norm(end[:3], axis=0), 1)
    narrow = pg.descend(mixed, [0, 1, 0, -1, 1, 0], method=pg.TrustRegion())
    wider = pg.split(mixed, narrow.point)
    assert wider.point.shape == (6, 2)
    assert mixed.loss(wider.point) < narrow.loss


def test_a_minimum_with_flat_directions_is_not_degenerate() -> None:
    """Each neuron may be rescaled against both of its top weights."""
    mixed = pg.mixture(relu_tasks(5), heads=[0, 1])
    found = pg.census(mixed, runs=12, students=2, method=pg.TrustRegion())
    minima = [each for each in found.classes if each.kind == Kind.local_minimum]
    assert minima
    assert Kind.degenerate not in [each.kind for each in found.classes]
    assert (np.abs(pg.classify(mixed, minima[0].representative).eigenvalues) < 1e-7).sum() == 2
    assert len({round(each.loss, 7) for each in found.classes}) >= len(found.classes) / 2
    assert pg.classify(mixed, np.r_[np.eye(5, 3), [[1, -2, 0], [0, 1, -1]]]).kind == Kind.global_minimum


def test_minima_that_differ_by_a_swap_of_like_clusters_are_one_class() -> None:
    mixed = pg.with_weight_decay(pg.mixture(xor(pg.Softplus(), 3)), 0.01)
    end = pg.descend(mixed, normal(5, 2, seed=1), method=pg.TrustRegion()).point
    mirrored = np.c_[[-1, -1, 1, 1, 1]] * end[:, ::-1]
    assert np.abs(mirrored - end).max() > 0.1
    assert np.abs(mirrored[:, ::-1] - end).max() > 0.1
    starts = itertools.cycle([end, mirrored])
    found = pg.census(mixed, runs=2, start=lambda *_: next(starts), method=pg.TrustRegion(), threads=1)
    assert [each.count for each in found.classes] == [2]


def test_a_mixture_is_solved_in_any_units() -> None:
    def end(scale: float) -> Any:
        tasks = [
            NetworkLandscape(Network(scale * np.eye(3)[:, m]), inputs=GaussianInputs(np.eye(3)[m])) for m in (0, 1)
        ]
        return pg.descend(pg.mixture(tasks), scale * np.ones(3), method=pg.TrustRegion()).point / scale

    assert_allclose(end(1e120), end(1), atol=1e-9)


def test_shards_of_different_mixtures_do_not_merge() -> None:
    first, second = (pg.mixture(relu_tasks(3), weights) for weights in ([1, 2], [2, 1]))
    shards = pg.census(first, runs=1, max_steps=1), pg.census(second, runs=1, first_run=1, max_steps=1)
    with pytest.raises(ValueError, match="plan.landscape"):
        pg.merge(first, *shards)


def test_a_shard_from_before_the_digests_still_merges() -> None:
    landscape = pg.with_weight_decay(NetworkLandscape(Network(np.eye(2)), inputs=GaussianInputs([1, 0])), 0.5)
    first, second = (pg.census(landscape, runs=1, first_run=run, max_steps=1) for run in (0, 1))
    first.plan.landscape = "Relu, training weights, inputs with a mean, weight decay 0.5 0.5 0.5"
    assert pg.merge(landscape, first, second).runs == 2


PLAIN = NetworkLandscape(Network(np.eye(2)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "landscapes.size"),
        ((PLAIN,), "a sequence of landscapes"),
        (([PLAIN, PLAIN], [1]), "weights.size"),
        (([PLAIN, PLAIN], [1, -1]), r"weights\[1\] is -1"),
        (([PLAIN, PLAIN], [1, np.nan]), r"weights\[1\] is nan"),
        (([PLAIN, PLAIN], [0, 0]), "the sum of the weights is 0"),
        (([PLAIN, PLAIN], None, [0, 1]), "train the top weights"),
        ((relu_tasks(3), None, [0, 2]), "no task has the head 1"),
        ((relu_tasks(3), None, [0, -1]), r"heads\[1\] is -1"),
        (([PLAIN, pg.Landscape(np.eye(3))],), "dimension"),
        (([PLAIN, NetworkLandscape(Network(np.eye(2)), pg.Erf())],), "activation"),
        (([PLAIN, NetworkLandscape(Network(np.eye(2)), trained=BOTH)],), "what is trained"),
        (([PLAIN, NetworkLandscape(Network(np.eye(2)), student=Network(top=[1, 2]))],), "fixed top weights"),
        (([PLAIN, pg.on_sphere(PLAIN)],), r"landscapes\[1\] has a wrapper"),
    ],
)
def test_tasks_that_do_not_fit_are_refused_by_name(arguments: tuple[Any, ...], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        pg.mixture(*arguments)


@pytest.mark.parametrize(
    ("terms", "neurons"),
    [
        ({(1, 1, 1): 1}, 4),
        ({(0, 2): 1, (0, 5): -0.5, (): 2}, 1),
        ({(1,): 1, (1, 1): 1, (1, 1, 1): 1}, 12),
        ({(2, 0, 2): 1, (1, 3): 0.3, (0, 1): -2, (0, 0): 0.5}, None),
        ({(4, 4, 4): 0.001, (3, 0, 4): 0.1}, None),
        ({(): 3}, 0),
        ({}, 0),
    ],
)
def test_a_polynomial_teacher_computes_its_terms(terms: dict[tuple[int, ...], float], neurons: int | None) -> None:
    teacher, activation = pg.polynomial_teacher(terms, 4)
    x = np.random.default_rng(0).choice(hermegauss(5)[0], (40, 4))
    products = [
        c * math.prod(hermeval(x[:, i], np.eye(n + 1)[n]) for i, n in enumerate(each)) for each, c in terms.items()
    ]
    z = x @ teacher.weights + (teacher.biases if teacher.biases.size else 0)
    output = hermeval(z, activation.coefficients) @ teacher.top + teacher.output_bias
    assert_allclose(output, sum(products, np.zeros(40)), atol=1e-12 * (1 + np.abs(output).max()))
    assert neurons is None or teacher.weights.shape[1] <= neurons


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({(1, -1): 1}, r"terms\[\(1, -1\)\]"),
        ({(7, 6): 1}, "at most 12"),
        ({(1, 1, 1): 1}, "dimension"),
        ({(1,): np.nan}, "finite"),
        ([1], "a dict"),
    ],
)
def test_bad_terms_are_refused_by_name(terms: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        pg.polynomial_teacher(terms, 2)
