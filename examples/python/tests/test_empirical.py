"""The landscape of a training set: its sums against NumPy, its data, and `sampled`."""

import math
import os
import pickle
import subprocess
import sys

import numpy as np
import popgrad as pg
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from popgrad import EmpiricalLandscape, Kind, Network, NetworkLandscape, Status, Trained

ALL = Trained(top=True, biases=True)


class Sine:
    vectorized = True
    value = staticmethod(np.sin)
    derivative = staticmethod(np.cos)
    second_derivative = staticmethod(lambda z: -np.sin(z))


ACTIVATIONS = [pg.Relu(), pg.LeakyRelu(0.2), pg.Abs(), pg.Erf(), pg.Gelu(), pg.Tanh(), pg.Softplus(), pg.Sigmoid()]
ACTIVATIONS += [pg.Silu(), pg.Hermite([0, 1, 0.5]), Sine()]


def by_numpy(x, y, activation, point, is_centred=False):
    """The loss, the gradient and the Hessian, with every layer trained."""
    z, top = x @ point[:-2] + point[-1], point[-2]
    methods = activation.value, activation.derivative, activation.second_derivative
    value, slope, bend = (np.reshape(each(z.ravel()), z.shape) for each in methods)
    error = value @ top - y
    inputs = np.c_[x, 0 * y, 1 + 0 * y]
    own = np.eye(len(point))[-2]
    jacobian = (top * slope)[:, :, None] * inputs[:, None] + value[:, :, None] * own
    if is_centred:
        error, jacobian = error - error.mean(), jacobian - jacobian.mean(0)
    hessian = np.einsum("sir,sjq->irjq", jacobian, jacobian)
    for i in range(len(top)):
        cross = np.outer(own, error * slope[:, i] @ inputs)
        hessian[i, :, i] += inputs.T * (top[i] * error * bend[:, i]) @ inputs + cross + cross.T
    gradient = np.einsum("s,sir->ri", error, jacobian)
    return np.mean(error**2) / 2, gradient / len(y), hessian.reshape(point.size, -1) / len(y)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize(("n", "d", "width"), [(1, 1, 1), (29, 3, 2), (403, 6, 7)])
@pytest.mark.parametrize("output_bias", ["fixed", "optimal"])
def test_the_derivatives_are_those_of_the_mean_squared_error(rng, activation, n, d, width, output_bias):
    x, y, (point, along) = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=(2, d + 2, width))
    landscape = EmpiricalLandscape(x, y + 0.5, activation, ALL, Network(output_bias=0.5), output_bias)
    loss, gradient, hessian = by_numpy(x, y, activation, point, output_bias == "optimal")
    rounding = 1e-13 * (1 + abs(hessian).max())
    assert_allclose(landscape.loss(point), loss, rtol=1e-13, atol=1e-28)
    assert_allclose(landscape.gradient(point), gradient, rtol=0, atol=rounding)
    assert_allclose(landscape.hessian(point), hessian, rtol=0, atol=rounding)
    assert_allclose(landscape.hessian_times(point, along).ravel("F"), hessian @ along.ravel("F"), 0, 10 * rounding)


@pytest.mark.parametrize("activation", ACTIVATIONS[3:9], ids=lambda each: type(each).__name__)
def test_the_lanes_keep_the_digits_of_an_activation_near_zero_and_in_its_tails(activation):
    """One sample at x = 1 with the label 0 has the loss σ²/2, and the gradient σ σ′."""
    landscape = EmpiricalLandscape([[1]], [0], activation)
    for z in np.outer([1, -1], np.r_[1e-100, 1e-9, np.linspace(0.01, 6, 80), 15]).ravel():
        value, slope = activation.value(z), activation.derivative(z)
        assert_allclose(math.sqrt(2 * landscape.loss([[z]])), abs(value), rtol=4e-16 * (8 + z * z))
        assert_allclose(landscape.gradient([[z]]).item() / value, slope, rtol=4e-16 * (8 + z * z), atol=4e-16 * (z < 0))


@pytest.mark.parametrize("layers", range(1, 8))
def test_any_choice_of_trained_layers_has_those_rows_of_the_whole(rng, layers):
    trained = Trained(*(bool(layers >> n & 1) for n in range(3)))
    x, y, (point, along) = rng.normal(size=(50, 3)), rng.normal(size=50), rng.normal(size=(2, 5, 4))
    student = Network(point[:3], point[3], point[4])
    landscape = EmpiricalLandscape(x, y, pg.Tanh(), trained, student)
    rows = np.repeat([trained.weights, trained.top, trained.biases], [3, 1, 1])
    _, gradient, hessian = by_numpy(x, y, pg.Tanh(), point)
    hessian = hessian[np.ix_(np.tile(rows, 4), np.tile(rows, 4))]
    assert_array_equal(landscape.parameters(student), point[rows])
    assert_allclose(landscape.gradient(point[rows]), gradient[rows], atol=1e-13)
    assert_allclose(landscape.hessian(point[rows]), hessian, atol=1e-13)
    product = landscape.hessian_times(point[rows], along[rows])
    assert_allclose(product.ravel("F"), hessian @ along[rows].ravel("F"), atol=1e-12)


def test_the_optimal_output_bias_keeps_the_digits_of_labels_far_from_zero(rng):
    x, y, point = rng.normal(size=(40, 2)), rng.integers(-8, 8, 40) / 4, rng.normal(size=(2, 3))
    near, far = (EmpiricalLandscape(x, y + shift, output_bias="optimal") for shift in (0, 2.0**40))
    assert_allclose(far.loss(point), near.loss(point), rtol=1e-14)
    assert_allclose(near.network(point).output_bias, np.mean(y - np.maximum(x @ point, 0).sum(1)), rtol=1e-14)


def test_a_large_set_has_the_same_sums_on_any_number_of_threads(rng):
    program = """
import numpy as np, popgrad as pg, pickle, sys
random = np.random.default_rng(0)
x, y, point = random.normal(size=(30_001, 5)), random.normal(size=30_001), random.normal(size=(7, 6))
set = pg.EmpiricalLandscape(x, y, pg.Tanh(), pg.Trained(top=True, biases=True))
sums = set.loss(point), set.gradient(point), set.hessian(point)
sys.stdout.buffer.write(pickle.dumps((x, y, point, sums)))"""
    one, three = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"OMP_NUM_THREADS": threads})
        for threads in "13"
    )
    assert one == three
    x, y, point, sums = pickle.loads(one)
    for found, wanted in zip(sums, by_numpy(x, y, pg.Tanh(), point)):
        assert_allclose(found, wanted, atol=1e-12)


def test_data_is_taken_as_people_hold_it():
    pandas = pytest.importorskip("pandas")
    x, y = np.arange(12.0).reshape(6, 2) / 4 - 1, np.arange(6.0)
    table = pandas.DataFrame({"a": x[:, 0], "b": pandas.array(x[:, 1], "Float32"), "y": pandas.array(y, "Int64")})
    forms = [(np.float32(x), y.astype(int)[:, None]), (x.tolist(), [list(y)]), (table[["a", "b"]], table["y"])]
    forms += [(np.repeat(x, 2, 0)[::2], table[["y"]])]
    for inputs, labels in forms:
        landscape = pickle.loads(pickle.dumps(EmpiricalLandscape(inputs, labels)))
        assert_array_equal(landscape.x, x)
        assert_array_equal(landscape.y, y)
    assert EmpiricalLandscape(x[:, 0], y).x.shape == (6, 1)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.ones((2, 6)), np.ones(6), "x has 2 rows and y has 6 labels.*transpose it"),
        (np.ones((6, 2)), np.ones((6, 2)), "y is 6 x 2"),
        (np.ones((0, 2)), [], "x is 0 x 2"),
        ([[1, 2], [3, np.inf]], [1, 2], "x is inf in row 1, column 1"),
        (np.ones((3, 2)), [1, 2, np.nan], "y is nan in row 2"),
        (np.ones((2, 2)), ["cat", "dog"], "y is .* real numbers"),
    ],
)
def test_bad_data_is_refused_with_its_place(x, y, message):
    with pytest.raises(ValueError, match="EmpiricalLandscape: " + message):
        EmpiricalLandscape(x, y)


def some_populations(rng):
    def task(mean):
        factor, teacher = rng.normal(size=(3, 2)) / 2, rng.normal(size=(5, 2))
        network = Network(teacher[:3], teacher[3], teacher[4], 0.3)
        inputs = pg.GaussianInputs(mean, factor @ factor.T)
        return NetworkLandscape(network, pg.Gelu(), ALL, inputs=inputs, teacher_activation=pg.Tanh())

    spectrum = NetworkLandscape(Network(np.eye(3)), pg.Erf(), ALL, inputs=pg.GaussianInputs(variances=[4, 0, 1]))
    return [task([1, 0, -1]), spectrum, pg.mixture([task([2, 0, 0]), task([0, -1, 0])], [0.8, 0.2])]


@pytest.mark.parametrize("which", range(3))
def test_a_sample_estimates_the_loss_and_gradient_of_its_population(rng, which):
    population, point = some_populations(rng)[which], rng.normal(size=(5, 2))
    draws = [pg.sampled(population, 1000, label_noise=0.5, seed=seed) for seed in range(50)]
    found = np.array([np.append(each.gradient(point), each.loss(point)) for each in draws])
    wanted = np.append(population.gradient(point), population.loss(point) + 0.125)
    assert (abs(found.mean(0) - wanted) <= 4.5 * found.std(0) / np.sqrt(50)).all()
    assert pickle.loads(pickle.dumps(draws[0])).loss(point) == draws[0].loss(point)


def test_a_larger_sample_keeps_the_first_draws_and_label_noise_changes_no_input(rng):
    population = some_populations(rng)[2]
    short, long, clean = (pg.sampled(population, n, noise, 3) for n, noise in ((257, 1), (900, 1), (257, 0)))
    assert_array_equal(long.x[:257], short.x)
    assert_array_equal(long.y[:257], short.y)
    assert_array_equal(clean.x, short.x)
    assert not np.array_equal(pg.sampled(population, 257, seed=4).x, short.x)


def test_sampled_refuses_what_has_no_samples_by_name():
    plain, both = pg.Landscape(np.eye(2)), NetworkLandscape(Network(np.eye(2)), trained=ALL)
    for landscape, n, message in [
        (plain, 0, "n is 0"),
        (plain, 2**40, "the set has"),
        (pg.with_weight_decay(plain, 0.1), 5, "the landscape is wrapped"),
        (pg.mixture([both, both], heads=[0, 1]), 5, "the mixture has 2 heads"),
        (pg.sampled(plain, 5), 5, "the landscape has no teacher"),
    ]:
        with pytest.raises(ValueError, match="sampled: " + message):
            pg.sampled(landscape, n)


@pytest.mark.parametrize("activation", [pg.Relu(), pg.Tanh()])
def test_more_parameters_than_samples_give_a_valley_of_zero_loss(rng, activation):
    landscape = EmpiricalLandscape(rng.normal(size=(12, 6)), rng.normal(size=12), activation, ALL)
    found = pg.census(landscape, students=16, runs=4, method=pg.TrustRegion())
    assert found.global_ == 4
    end = pg.classify(landscape, found.classes[0].representative)
    assert end.kind == Kind.global_minimum and (abs(end.eigenvalues) > 1e-7).sum() == 12


def test_classes_know_the_neurons_symmetries_and_no_rotation():
    """Two students on three orthonormal teachers have one minimum, in three rotated copies."""
    population = NetworkLandscape(Network(np.eye(3)), pg.Erf(), Trained(top=True))
    sample, plan = pg.sampled(population, 2000), {"students": 2, "method": pg.TrustRegion()}
    found = pg.census(sample, runs=24, **plan)
    assert [each.kind for each in found.classes] == [Kind.local_minimum] * 3
    with pytest.raises(ValueError, match="2000 samples #"):
        pg.merge(sample, found, pg.census(pg.sampled(population, 2000, seed=1), runs=1, first_run=24, **plan))


def test_an_input_that_repeats_another_is_a_flat_direction(rng):
    sample = pg.sampled(NetworkLandscape(Network(np.eye(2)), pg.Tanh(), ALL), 200, 0.1)
    repeated = EmpiricalLandscape(np.c_[sample.x, 3 * sample.x[:, 0], np.ones(200)], sample.y, pg.Tanh(), ALL)
    end = pg.descend(repeated, np.vstack([np.eye(4, 2), [1, 1], [0, 0]]), method=pg.TrustRegion())
    assert end.status == Status.converged and pg.classify(repeated, end.point).kind == Kind.local_minimum
    claims = {each.name: each.finding for each in pg.check_landscape(repeated, end.point).claims}
    assert claims["flat_directions"] == pg.Finding.holds


def test_sgd_on_whole_batches_is_descent_under_any_wrapper(rng):
    sample = pg.sampled(NetworkLandscape(Network(np.eye(3, 2)), pg.Tanh(), ALL), 20)
    decayed, point = pg.with_weight_decay(sample, 0.1), rng.normal(size=(5, 2))
    rates = pg.with_learning_rates(pg.on_sphere(decayed), pg.LayerRates(0.5, 2, 3))
    for landscape, start in ((rates, point), (pg.tied(decayed, rng.normal(size=(10, 4)) / 3), np.ones(4))):
        runs = pg.sgd(landscape, start, [9], step=0.05, batch=20)
        assert_allclose(runs.loss, pg.descend(landscape, start, step=0.05, max_steps=9).loss, rtol=1e-13)


def test_each_epoch_sees_every_sample_once_in_an_order_of_its_own():
    """With the inputs I, a step moves only the weights of its samples. The last batch has one sample."""
    landscape = EmpiricalLandscape(np.eye(7), np.ones(7), pg.Polynomial([0, 1]))
    plan = {"step": 0.5, "batch": 2, "keep_weights": True}
    runs = pg.sgd(landscape, np.zeros(7), range(9), runs=700, **plan)
    moved = np.diff(runs.weights[..., 0], axis=1) > 0
    assert (moved.sum(2) == [2, 2, 2, 1] * 2).all() and (moved.reshape(700, 2, 4, 7).sum(2) == 1).all()
    assert_array_equal(np.sort(runs.weights[0, 4, :, 0]), [0.25] * 6 + [0.5])
    last = moved[:, [3, 7]].argmax(2)
    for count in (*np.bincount(last[:, 0]), np.sum(last[:, 0] == last[:, 1])):
        assert abs(count - 100) < 4.5 * np.sqrt(700 * 6 / 49)
    shard = pg.sgd(landscape, np.zeros(7), range(9), runs=2, first_run=5, threads=1, **plan)
    assert_array_equal(shard.weights, runs.weights[5:7])


def test_sgd_records_the_training_loss_and_the_exact_test_loss(rng):
    population = NetworkLandscape(Network(np.eye(3, 2)), pg.Erf(), ALL)
    sample, start = pg.sampled(population, 30, 0.3), rng.normal(size=(5, 3))
    plan = {"step": 0.1, "batch": 4, "runs": 2, "keep_weights": True, "test": population}
    runs = pg.sgd(pg.with_weight_decay(sample, 0.1), start, [0, 20], schedule=lambda n: 1 / (1 + n), **plan)
    end = np.vstack([runs.weights[1, 1], runs.top[1, 1], runs.biases[1, 1]])
    assert runs.status == Status.completed and runs.test_loss.shape == (2, 2)
    assert_allclose([runs.task_losses[1, 1, 0], runs.test_loss[1, 1]], [sample.loss(end), population.loss(end)], 1e-13)
    assert_allclose(runs.q[1, 1], end[:3].T @ end[:3])
    assert pg.sgd(sample, start, [2000], **plan | {"step": 50}).status == Status.diverged
    assert pg.sgd(sample, start, [10**12], **plan, progress=lambda done, total: done < 1).status == Status.stopped
    for landscape, option in ((sample, {"label_noise": 1}), (sample, {"dimension": 9}), (population, {"test": sample})):
        with pytest.raises(ValueError, match=f"sgd: {next(iter(option))} is"):
            pg.sgd(landscape, start, [1], step=0.1, **option)
