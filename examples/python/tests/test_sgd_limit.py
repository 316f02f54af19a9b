"""The noise and the limit of online SGD for every activation, covariance, mixture and schedule."""

import itertools
import math

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose
from popgrad import GaussianInputs, Network, NetworkLandscape, Status, Trained

ALL = Trained(top=True, biases=True)
LINEAR = popgrad.Polynomial([0, 1])
erf = np.vectorize(math.erf)


def density(z):
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def logistic(z):
    return (1 + np.tanh(z / 2)) / 2


class HardTanh:
    vectorized = True
    kinks = (-1, 1)
    value = staticmethod(lambda z: np.clip(z, -1, 1))
    derivative = staticmethod(lambda z: 1.0 * (abs(z) < 1))
    second_derivative = staticmethod(np.zeros_like)


class Exponential:
    vectorized = True
    value = derivative = second_derivative = staticmethod(np.exp)


# Each with its value, its derivative and its kinks.
ACTIVATIONS = {
    "Relu": (popgrad.Relu(), lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0), [0]),
    "Abs": (popgrad.Abs(), abs, np.sign, [0]),
    "Tanh": (popgrad.Tanh(), np.tanh, lambda z: 1 - np.tanh(z) ** 2, [0]),
    "Softplus": (popgrad.Softplus(), lambda z: np.logaddexp(0, z), logistic, [0]),
    "Silu": (popgrad.Silu(), lambda z: z * logistic(z), lambda z: logistic(z) * (1 + z * logistic(-z)), [0]),
    "He3": (popgrad.Hermite([0, 0, 0, 1]), lambda z: z**3 - 3 * z, lambda z: 3 * z * z - 3, [0]),
    "HardTanh": (HardTanh(), HardTanh.value, HardTanh.derivative, [-1, 1]),
    "Exponential": (Exponential(), np.exp, np.exp, [0]),
}


def normal_rule(cuts):
    """Nodes and weights for a standard normal variable, with a row for each row of cuts."""
    x, w = np.polynomial.legendre.leggauss(12)
    ends = np.sort(np.c_[np.tile(np.linspace(-10, 10, 21), (len(cuts), 1)), np.clip(cuts, -10, 10)])
    middle, half = (ends[:, 1:, None] + ends[:, :-1, None]) / 2, np.diff(ends)[..., None] / 2
    nodes = (middle + half * x).reshape(len(cuts), -1)
    return nodes, (half * w).reshape(nodes.shape) * density(nodes)


@pytest.mark.parametrize(
    ("student", "teacher"),
    [(name, name) for name in ACTIVATIONS] + [("Relu", "Abs"), ("Tanh", "Relu"), ("Relu", "He3"), ("He3", "Softplus")],
)
def test_the_noise_is_that_of_neurons_which_are_independent_given_one_coordinate(student: str, teacher: str) -> None:
    random = np.random.default_rng(0)
    shared, own, top, biases = random.uniform(-1, 1, 5), random.uniform(0.4, 1, 5), *random.normal(size=(2, 5))
    (x,), (weights,) = normal_rule(np.zeros((1, 1)))
    moments = []
    for n in range(5):
        _, value, slope, kinks = ACTIVATIONS[student if n < 3 else teacher]
        mean = shared[n] * x[:, None] + biases[n]
        nodes, w = normal_rule((kinks - mean) / own[n])
        values, slopes = value(mean + own[n] * nodes), slope(mean + own[n] * nodes)
        moments.append([[(w * values**p * slopes**q).sum(1) for q in range(3)] for p in range(3)])

    def mean_of(values, slopes):
        return weights @ math.prod(moments[n][values.count(n)][slopes.count(n)] for n in {*values, *slopes})

    signed, expected = np.r_[top[:3], -top[3:]], np.zeros((3, 3))
    for i, k, p, q in itertools.product(range(3), range(3), range(5), range(5)):
        expected[i, k] += top[i] * top[k] * (signed[p] * signed[q] * mean_of((p, q), (i, k)))
        expected[i, k] += top[i] * top[k] * 0.3**2 * mean_of((), (i, k)) * (p == q == 0)
    point = np.r_[[shared], np.diag(own), [top], [biases]]
    landscape = NetworkLandscape(
        Network(point[:6, 3:], top[3:], biases[3:]),
        ACTIVATIONS[student][0],
        ALL,
        teacher_activation=None if teacher == student else ACTIVATIONS[teacher][0],
    )
    assert_allclose(popgrad.gradient_noise(landscape, point[:, :3], 0.3), expected, atol=1e-9 * abs(expected).max())


def test_the_noise_by_quadrature_is_relative_to_a_small_loss() -> None:
    """Near the teacher the error is linear in the move, so the noise grows like its square."""
    teacher = Network(np.eye(3, 2), biases=[0.3, -0.2])
    landscape = NetworkLandscape(teacher, popgrad.Tanh(), ALL)
    move = np.random.default_rng(1).normal(size=(5, 2))
    near, nearer = (popgrad.gradient_noise(landscape, landscape.parameters(teacher) + h * move) for h in (1e-5, 1e-6))
    assert_allclose(100 * nearer, near, rtol=1e-3)


def clusters(activation, variances=(0.25, 0.5, 0), **options):
    return [
        NetworkLandscape(
            Network(np.zeros((3, 0)), output_bias=label),
            activation,
            ALL,
            inputs=GaussianInputs(centre, variance * np.eye(3)),
            **options,
        )
        for centre, label, variance in zip(np.eye(3), (1, -1, 0.5), variances)
    ]


def test_the_noise_of_a_mixture_is_that_of_samples() -> None:
    random = np.random.default_rng(2)
    point, task = random.normal(size=(6, 2)), random.choice(3, 200_000, p=[0.2, 0.5, 0.3])
    x = np.eye(3)[task] + np.sqrt([0.25, 0.5, 0])[task, None] * random.normal(size=(len(task), 3))
    z, top = x @ point[:3] + point[5], point[3:5][np.array([0, 1, 0])[task]]
    delta = ((np.maximum(z, 0) * top).sum(1) - np.array([1, -1, 0.5])[task])[:, None] * top * (z > 0)
    products = delta[:, :, None] * delta[:, None]
    found = popgrad.gradient_noise(popgrad.mixture(clusters(popgrad.Relu()), [0.2, 0.5, 0.3], [0, 1, 0]), point)
    assert (abs(found - products.mean(0)) < 5 * products.std(0) / math.sqrt(len(task))).all()


def covariance(seed, size=3):
    root = np.random.default_rng(seed).normal(size=(size, size))
    return root @ root.T / size


def lesson(activation, seed, inputs=None, trained=ALL, **options):
    random = np.random.default_rng(seed)
    teacher = Network(random.normal(size=(3, 2)) / 2, random.normal(size=2), random.normal(size=2) / 2, 0.2)
    return NetworkLandscape(teacher, activation, trained, inputs=inputs or GaussianInputs(), **options)


FLOWS = {
    "biased ramps": lambda: lesson(popgrad.LeakyRelu(0.3), 0, GaussianInputs([0.5, 0, -1], covariance(1))),
    "a centred softplus": lambda: lesson(popgrad.Softplus(), 1, output_bias="optimal"),
    "ramps on a smooth teacher": lambda: lesson(popgrad.Relu(), 2, teacher_activation=popgrad.Sigmoid()),
    "a constant input": lambda: lesson(popgrad.Erf(), 3, GaussianInputs([0, 1, 0], variances=[2, 0, 0.5])),
    "clusters with one optimal bias": lambda: popgrad.mixture(
        clusters(popgrad.Relu(), output_bias="optimal"), [0.5, 1, 2]
    ),
    "covariances with no common axes": lambda: popgrad.mixture(
        [lesson(popgrad.Erf(), n, GaussianInputs(covariance=covariance(n))) for n in range(2)], heads=[0, 1]
    ),
    "a sphere and a spectrum": lambda: lesson(popgrad.Erf(), 4, GaussianInputs(variances=[3, 1, 1])),
}


@pytest.mark.parametrize("name", FLOWS)
def test_at_a_vanishing_rate_the_limit_is_the_gradient_flow(name: str) -> None:
    plain = FLOWS[name]()
    landscape = popgrad.with_weight_decay(popgrad.on_sphere(plain) if "sphere" in name else plain, 0.05)
    start = np.random.default_rng(5).normal(size=(6 if name == "covariances with no common axes" else 5, 2)) / 2
    end = popgrad.flow(landscape, start, [0.5], tolerance=1e-10).last_point
    limit = popgrad.sgd_limit(landscape, start, [0.5e12], rate=1e-12)
    teachers = np.hstack([each.teacher.weights for each in getattr(plain, "landscapes", [plain])])
    assert_allclose(limit.q[0], end[:3].T @ end[:3], atol=2e-8)
    assert_allclose(limit.r[0], end[:3].T @ teachers, atol=2e-8)
    assert_allclose(np.r_[limit.top[0].ravel(), limit.biases[0]], end[3:].ravel(), atol=2e-8)
    assert_allclose(limit.loss[0], landscape.loss(end), atol=2e-8)


def test_the_limit_of_a_python_activation_is_that_of_the_closed_form() -> None:
    class Erf:
        vectorized = True
        value = staticmethod(lambda z: erf(z / math.sqrt(2)))
        derivative = staticmethod(lambda z: 2 * density(z))
        second_derivative = staticmethod(lambda z: -2 * z * density(z))

    start = np.random.default_rng(6).normal(size=(5, 2)) / 2
    own, closed = (
        popgrad.sgd_limit(lesson(each, 7), start, [0.3], rate=2, label_noise=0.5) for each in (Erf(), popgrad.Erf())
    )
    assert_allclose(own.q, closed.q, atol=1e-9)


def linear_tasks(covariances, teachers):
    return [
        NetworkLandscape(Network(teacher), LINEAR, inputs=GaussianInputs(covariance=each))
        for each, teacher in zip(covariances, teachers)
    ]


TURN = np.linalg.qr(covariance(8, 4))[0]
COVARIANCES = {
    "diagonal": [np.diag([2, 2, 1, 0.0]), np.diag([1, 1, 1, 3.0])],
    "with common axes": [TURN @ np.diag(each) @ TURN.T for each in ([2, 2, 1, 0], [1, 1, 1, 3])],
    "with none": [covariance(9, 4), covariance(10, 4)],
    "in units far apart": [covariance(n, 4) * np.outer(*2 * [[1, 1, 1e-7, 1e-8]]) for n in (9, 9)],
}


@pytest.mark.parametrize("name", COVARIANCES)
def test_a_linear_student_on_two_tasks_follows_its_linear_equations(name: str) -> None:
    """The second moments M of (w, 1) obey M′ = −rate (B M + M Bᵀ) + rate² Σ chance · Σ · E[e²] / (d · batch)."""
    sigmas, chances, rate, batch, noise = COVARIANCES[name], [0.3, 0.7], 0.8, 2, 0.4
    start, *teachers = np.random.default_rng(11).normal(size=(3, 4)) / np.sqrt(np.diag(sum(sigmas)))
    errors = [np.c_[np.eye(4), -teacher] for teacher in teachers]

    def losses(moments):
        return np.array([np.trace(sigma @ e @ moments @ e.T) / 2 for sigma, e in zip(sigmas, errors)])

    def velocity(moments):
        half = np.zeros((5, 5))
        for chance, sigma, e, loss in zip(chances, sigmas, errors, losses(moments)):
            half[:4] -= rate * chance * sigma @ e @ moments
            half[:4, :4] += rate**2 * chance * sigma * (2 * loss + noise**2) / (2 * 4 * batch)
        return half + half.T

    moments = np.outer(np.r_[start, 1], np.r_[start, 1])
    for _ in range(400):
        inner = moments
        for order in (4, 3, 2, 1):
            inner = moments + velocity(inner) / 200 / order
        moments = inner
    landscape = popgrad.mixture(linear_tasks(sigmas, teachers), chances)
    limit = popgrad.sgd_limit(landscape, start, [2], rate=rate, batch=batch, label_noise=noise)
    assert_allclose(limit.task_losses[0], losses(moments), rtol=1e-7)
    assert_allclose(limit.q[0, 0, 0], np.trace(moments) - 1, rtol=1e-7)


# Each with the last time, and the integrals of the schedule and of its square until then.
SCHEDULES = {
    "a step": (lambda t: 1.0 if t < math.pi else 0.25, 5, math.pi + (5 - math.pi) / 4, math.pi + (5 - math.pi) / 16),
    "a late pulse": (lambda t: 700.3 <= t < 700.4, 1000, 0.1, 0.1),
    "an early pulse": (lambda t: 5 <= t < 5.1, 1e9, 0.1, 0.1),
    "a smooth pulse": (lambda t: math.exp(-((t - 600) ** 2)), 1000, math.sqrt(math.pi), math.sqrt(math.pi / 2)),
    "pulses closer than the samples": (lambda t: t < 30 and t % 0.1 < 0.01, 1e4, 3, 3),
    "a warm-up": (lambda t: min(t / 3, 1), 4, 2.5, 2),
    "a cosine": (lambda t: (1 + math.cos(math.pi * t / 4)) / 2, 4, 2, 1.5),
    "a cosine in floats": (lambda t: (1 + np.cos(np.float32(math.pi * t / 4))) / 2, 4, 2, 1.5),
    "a late ramp": (lambda t: max(0, 1 - abs(t - 1e7) / 1e3) / 1e3, 2e7, 1, 2e-3 / 3),
    "a table that ends with the run": (lambda t: [1, 0.5][int(t)], 2, 1.5, 1.25),
    "a long decay": (lambda t: 1 / (1 + t) ** 2, 1e9, 1, 1 / 3),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_no_part_of_a_schedule_is_stepped_over(name: str) -> None:
    """A linear student's loss has the logarithmic slope −rate (2 − rate)."""
    schedule, end, first, second = SCHEDULES[name]
    landscape = NetworkLandscape(Network(np.eye(2, 1)), LINEAR)
    limit = popgrad.sgd_limit(landscape, [0, 1], [end], rate=0.5, schedule=lambda t: float(schedule(t)))
    assert limit.status == Status.completed
    assert_allclose(limit.loss, math.exp(second / 4 - first), rtol=1e-7)


def test_a_schedule_changes_the_clock_of_a_fixed_first_layer() -> None:
    student = Network(np.random.default_rng(12).normal(size=(3, 3)))
    landscape = lesson(
        popgrad.Relu(), 13, GaussianInputs(covariance=covariance(1)), Trained(False, True), student=student
    )
    limit = popgrad.sgd_limit(landscape, np.ones((1, 3)), [2], rate=1, schedule=lambda t: t)
    assert_allclose(limit.top[0], popgrad.flow(landscape, np.ones((1, 3)), [2]).last_point[0], atol=1e-8)


def test_a_task_that_comes_after_a_long_rest_is_learned_and_the_first_forgotten() -> None:
    landscape = popgrad.mixture(linear_tasks(2 * [np.eye(2)], np.eye(2)))
    limit = popgrad.sgd_limit(
        landscape, [0, 0], [1e6, 1e6 + 2], rate=0.5, shares=lambda t: [7, 0] if t < 1e6 else [0, 3]
    )
    overlap = math.exp(-1)
    assert_allclose(limit.r[:, 0], [[1, 0], [overlap, 1 - overlap]], atol=1e-8)
    assert_allclose(limit.task_losses[0], [0, 1], atol=1e-8)
    assert_allclose(limit.task_losses[1, 1], math.exp(-1.5), atol=1e-8)
    assert_allclose(limit.loss, limit.task_losses.mean(1))


def test_a_slow_passage_is_no_rest() -> None:
    """Under He₆/√720 on the sphere m′ = 6 rate m⁵ (1 − m²), so from m = 1e-3 the escape is at rate · t = 1e12/24."""
    activation = popgrad.Hermite([0, 0, 0, 0, 0, 0, 720**-0.5])
    landscape, rate = popgrad.on_sphere(NetworkLandscape(Network(np.eye(2, 1)), activation)), 1e-20
    limit = popgrad.sgd_limit(
        landscape, [1e-3, (1 - 1e-6) ** 0.5], np.array([0.98, 1.02]) * 1e12 / 24 / rate, rate=rate
    )
    assert limit.status == Status.completed and limit.r[0, 0, 0] < 0.5 < limit.r[1, 0, 0]
    hidden = popgrad.sgd_limit(landscape, [1e-5, 1], [1e20 / 1e-30], rate=1e-30)
    assert hidden.status == Status.unresolved or hidden.r[0, 0, 0] > 0.5


def test_a_direction_of_tiny_variance_is_learned_in_the_end() -> None:
    landscape = NetworkLandscape(Network(np.ones(2)), LINEAR, inputs=GaussianInputs(variances=[1, 1e-10]))
    limit = popgrad.sgd_limit(landscape, [0, 0], [1e13], rate=1e-3)
    assert_allclose(limit.r[0, 0, 0], 2 - math.exp(-1), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": 0}, "batch is 0"),
        ({"schedule": 3}, "schedule is 3"),
        ({"schedule": lambda t: 1 if t < 0.5 else -1}, r"schedule\(0.5\d*\) is -1"),
        ({"schedule": lambda t: math.inf}, r"schedule\(0\) is inf"),
        ({"shares": lambda t: [1, math.nan]}, r"shares\(0\)\[1\] is nan"),
        ({"shares": lambda t: [-1, 2]}, r"shares\(0\)\[0\] is -1"),
        ({"shares": lambda t: [0, 0]}, "are all 0"),
        ({"shares": lambda t: [1]}, "has 1 entries; it must have 2"),
    ],
)
def test_a_bad_option_is_refused_by_name(options: dict[str, object], message: str) -> None:
    landscape = popgrad.mixture(linear_tasks(2 * [np.eye(2)], np.eye(2)))
    with pytest.raises(ValueError, match="sgd_limit: .*" + message):
        popgrad.sgd_limit(landscape, [0, 0], [1], rate=1, **options)


def test_too_many_order_parameters_are_refused() -> None:
    landscape = NetworkLandscape(Network(np.ones(5000)), LINEAR, inputs=GaussianInputs(variances=np.arange(5000.0)))
    with pytest.raises(ValueError, match="under 5000 different variances"):
        popgrad.sgd_limit(landscape, np.ones((5000, 50)), [1], rate=1)


@pytest.mark.parametrize("activation", [popgrad.Relu(), popgrad.Erf()])
def test_students_that_can_be_exchanged_stay_on_the_plateau(activation: popgrad.CustomActivation) -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(4, 2)), activation)
    start = np.array([[0.1, 0.1], [0.1, 0.1], [0.5, 0], [0, 0.5]])
    limit = popgrad.sgd_limit(landscape, start, [1e4, 1e6], rate=0.5)
    assert limit.status == popgrad.Status.completed
    assert limit.loss[1] == pytest.approx(limit.loss[0], rel=1e-6)
    start[0, 0] += 1e-10
    assert popgrad.sgd_limit(landscape, start, [1e4], rate=0.5).loss[0] < 1e-6 * limit.loss[0]


def test_relu_settles_at_a_positive_loss_just_above_the_largest_stable_rate() -> None:
    landscape, d = popgrad.Landscape([1, 0]), 2000
    limit = popgrad.sgd_limit(landscape, [0.5, 0.5], [600, 1e4], rate=2.1)
    assert limit.status == popgrad.Status.completed and limit.loss[1] == pytest.approx(limit.loss[0])
    runs = popgrad.sgd(landscape, [0.5, 0.5], [600 * d], step=2.1 / d, dimension=d, runs=16).loss
    assert abs(runs.mean() - limit.loss[0]) < 4 * runs.std() / 16**0.5 < limit.loss[0]
