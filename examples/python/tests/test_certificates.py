"""Certificates for every activation and wrapper, at zero loss, beside folds, and as printed."""

import itertools
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import popgrad as pg
import pytest
from numpy.testing import assert_allclose
from popgrad import GaussianInputs, Network, NetworkLandscape, Trained, Verdict

BOTH, BIASES, ALL = Trained(top=True), Trained(biases=True), Trained(top=True, biases=True)
V = np.array([[1.2, 0.1, -0.05], [0.05, 1, 0.1], [-0.1, 0.02, 0.9]])
B = np.array([0.25, -0.125, 0.1])
INPUTS = GaussianInputs([0.1, 0, -0.1], np.eye(3) + 0.1)
TWO = np.eye(3, 2) + 0.2
SMOOTH = [pg.Erf(), pg.Gelu(), pg.Tanh(), pg.Softplus(), pg.Hermite([0, 1, 0.5, 0.2])]
RAMPS = [pg.Relu(), pg.LeakyRelu(0.2), pg.Abs()]


def settled(landscape: Any, start: Any) -> Any:
    return pg.descend(landscape, start, method=pg.TrustRegion()).point


def assert_proves(landscape: Any, point: Any, verdict: Verdict, zeros: int = 0) -> Any:
    """Compares with the landscape's own Hessian at the center, which has so many zero eigenvalues."""
    proof = pg.certify(landscape, point)
    assert proof.verdict == verdict, proof.reason
    eigenvalues = np.linalg.eigvalsh(landscape.hessian(proof.center))
    assert np.sum(abs(eigenvalues) < 1e-10) == zeros
    assert abs(landscape.gradient(proof.center)).max() < 1e-10
    for interval, value, width in [
        (proof.loss, landscape.loss(proof.center), 1e-9),
        (proof.smallest_eigenvalue, eigenvalues[0 if verdict == Verdict.saddle else zeros], 1e-6),
    ]:
        assert interval.lower - 1e-13 <= value <= interval.upper + 1e-13 and interval.width <= width
    return proof


@pytest.mark.parametrize("activation", RAMPS + SMOOTH, ids=repr)
def test_every_activation_has_certificates_with_biases_and_correlated_inputs(activation: Any) -> None:
    landscape = NetworkLandscape(Network(V, biases=B), activation, BIASES, inputs=INPUTS)
    assert assert_proves(landscape, settled(landscape, np.r_[TWO, [[0, 0]]]), Verdict.strict_minimum).loss.lower > 0


@pytest.mark.parametrize(("student", "teacher"), [(pg.Gelu(), pg.Relu()), (pg.Relu(), pg.Softplus())], ids=repr)
def test_the_teacher_may_have_another_activation(student: Any, teacher: Any) -> None:
    landscape = NetworkLandscape(Network(V), student, teacher_activation=teacher, output_bias="optimal")
    assert_proves(landscape, settled(landscape, V), Verdict.strict_minimum)


def test_wrappers_compose() -> None:
    both = NetworkLandscape(Network(V), pg.Gelu(), BOTH)
    start = np.r_[V, [[1, 1, 1]]]
    decayed = pg.with_weight_decay(both, pg.LayerDecay(0.01, 0.02))
    assert_proves(decayed, settled(decayed, start), Verdict.strict_minimum)
    sphere = pg.on_sphere(decayed)
    proof = assert_proves(sphere, settled(sphere, start), Verdict.strict_minimum, zeros=3)
    assert_allclose(np.linalg.norm(proof.center[:3], axis=0), 1, rtol=1e-15)
    tied = pg.on_sphere(pg.tied(decayed, np.random.default_rng(0).normal(size=(12, 4))))
    assert_proves(tied, settled(tied, [1, 0, 0, 0]), Verdict.strict_minimum, zeros=1)


@pytest.mark.parametrize("heads", [[0, 0], [0, 1]])
def test_a_mixture_has_certificates(heads: list[int]) -> None:
    tasks = [
        NetworkLandscape(Network(V[:, :2], output_bias=1), pg.Relu(), BOTH, inputs=INPUTS, output_bias="optimal"),
        NetworkLandscape(Network(V[:, 1:]), pg.Relu(), BOTH, output_bias="optimal"),
    ]
    landscape = pg.mixture(tasks, [0.25, 1], heads)
    start = np.r_[TWO, np.ones((1 + heads[1], 2))]
    assert_proves(landscape, settled(landscape, start), Verdict.minimum_manifold, zeros=2)


def test_the_spare_dimensions_of_a_wrapped_landscape_cost_nothing() -> None:
    def landscape(d: int) -> Any:
        inputs = GaussianInputs(0.5 * np.eye(d)[3], variances=np.full(d, 2.0))
        return pg.with_weight_decay(NetworkLandscape(Network(np.eye(d, 3) @ V), pg.Gelu(), inputs=inputs), 0.01)

    point = settled(landscape(6), np.eye(6, 3) @ TWO)
    small = assert_proves(landscape(6), point, Verdict.strict_minimum)
    large = pg.certify(landscape(3000), np.pad(point, ((0, 2994), (0, 0))))
    assert large.verdict == Verdict.strict_minimum
    assert large.smallest_eigenvalue.midpoint == pytest.approx(small.smallest_eigenvalue.midpoint, abs=1e-9)


def test_a_symmetric_start_ends_at_a_saddle() -> None:
    landscape = pg.with_weight_decay(NetworkLandscape(Network(np.eye(3)), pg.Tanh()), 1e-3)
    assert_proves(landscape, pg.newton(landscape, np.full((3, 3), 0.25)).point, Verdict.saddle)


def test_each_symmetry_makes_a_manifold_of_minima() -> None:
    # Under a decay of both layers, two copies of a neuron share its squared norm.
    decayed = pg.with_weight_decay(NetworkLandscape(Network(V[:, :1], biases=B[:1]), pg.Relu(), ALL), 0.01)
    one = settled(decayed, np.r_[V[:, 0], 1, B[0]][:, None])
    assert_proves(decayed, one * [0.6, 0.8], Verdict.minimum_manifold, zeros=1)
    # No input sees a direction in the null space of the covariance.
    singular = NetworkLandscape(Network(V), pg.Gelu(), inputs=GaussianInputs(covariance=V[:, :2] @ V[:, :2].T))
    assert_proves(singular, settled(singular, TWO), Verdict.minimum_manifold, zeros=2)
    # A quadratic depends on W Wᵀ alone.
    quadratic = NetworkLandscape(Network(V), pg.Hermite([0, 0, 1]))
    assert_proves(quadratic, settled(quadratic, TWO), Verdict.minimum_manifold, zeros=1)
    # One filter is rescaled against all top weights.
    basis = np.zeros((8, 4))
    basis[[0, 1, 5, 6, 3, 7], [0, 1, 0, 1, 2, 3]] = 1
    convolution = pg.tied(NetworkLandscape(Network(V[:, :2]), pg.Relu(), BOTH), basis)
    assert_proves(convolution, settled(convolution, [1, 0, 1, 1]), Verdict.minimum_manifold, zeros=1)


def test_a_copy_of_the_teacher_has_a_loss_of_exactly_zero() -> None:
    top = np.array([3, 0.7, 1.1])
    basis = pg.shared_filter(2, 3, 1)
    for landscape, point, verdict, zeros in [
        (NetworkLandscape(Network(V), student=Network(V, top)), V / top, Verdict.strict_minimum, 0),
        (NetworkLandscape(Network(V, biases=B), pg.Relu(), ALL), np.r_[V / top, [top, B / top]], None, 3),
        (NetworkLandscape(Network(V), pg.Tanh(), BOTH), -np.r_[V, [[1, 1, 1]]], Verdict.strict_minimum, 0),
        (
            pg.tied(pg.Landscape((basis @ [1, -0.3]).reshape(4, 3, order="F")), basis),
            [1, -0.3],
            Verdict.strict_minimum,
            0,
        ),
    ]:
        proof = assert_proves(landscape, np.add(point, 1e-9), verdict or Verdict.minimum_manifold, zeros)
        assert proof.loss == pg.Interval(0, 0)


@pytest.mark.parametrize(
    ("activation", "spare"),
    [
        (pg.Relu(), [[0.3], [-0.5], [0]]),  # silent
        (pg.Relu(), [[0], [0], [1]]),  # zero
        (pg.Gelu(), [[0.3, 0.3], [0.5, 0.5], [2, -2]]),  # cancelling
        (pg.Erf(), [[0.3, -0.3], [0.5, -0.5], [2, 2]]),
    ],
)
def test_spare_students_at_zero_loss_are_a_global_minimum(activation: Any, spare: Any) -> None:
    landscape = NetworkLandscape(Network(V[:2, :2]), activation, BOTH)
    point = np.c_[np.r_[V[:2, :2], [[1, 1]]], spare]
    proof = pg.certify(landscape, point + 1e-11 * np.random.default_rng(0).normal(size=point.shape))
    assert proof.verdict == Verdict.global_minimum and proof.loss == pg.Interval(0, 0)
    assert proof.radius < 1e-15 and landscape.loss(proof.center) < 1e-15
    assert_allclose(proof.center, point, atol=1e-6)


@pytest.mark.parametrize("activation", [pg.Relu(), pg.Softplus()], ids=repr)
def test_reversed_students_have_zero_loss_only_with_their_linear_term(activation: Any) -> None:
    # σ(z) − σ(−z) = z.
    landscape = NetworkLandscape(Network(np.eye(2)), activation, BOTH)
    point = np.array([[-1, 0, 1, -1], [0, -1, 1, -1], [1, 1, 1, -1]])
    assert pg.certify(landscape, point + 1e-12).loss == pg.Interval(0, 0)
    assert pg.certify(landscape, point[:, :2]).verdict == Verdict.undecided


def test_a_loss_that_is_only_nearly_zero_is_not_called_zero() -> None:
    # The sum of these two top weights rounds to 1.
    student = Network(np.ones((1, 2)), [0.1, 0.9])
    assert Fraction(0.1) + Fraction(0.9) != 1
    assert pg.certify(NetworkLandscape(Network([[1]]), pg.Erf(), student=student), [[1, 1]]).loss.upper > 0
    rounded_to_the_sphere = pg.on_sphere(NetworkLandscape(Network([[0.6], [0.8]]), pg.Erf()))
    assert 0 < pg.certify(rounded_to_the_sphere, [0.6, 0.8]).loss.upper < 1e-15


def test_each_student_is_near_in_its_own_units() -> None:
    long_teacher = pg.Landscape(np.diag([500.0, 1, 1]))
    for point in [[[500, 0, 0, 0], [0, 2, 0.1, 0.9], [0, 0.3, 2, 1]], np.diag([500, 1.05, 1])]:
        assert pg.certify(long_teacher, point).verdict == Verdict.undecided
    assert "student 1" in pg.certify(long_teacher, np.diag([500, 1.05, 1])).reason
    assert pg.certify(long_teacher, np.diag([500, 1.005, 1])).moved == pytest.approx(0.005 / 1.005)
    # Theorem 7's saddle, with one more student, and top weights that dwarf the weights.
    saddle = np.full((2, 3), (1 + 3 * np.pi / 4) / (3 * np.pi))
    both = NetworkLandscape(Network(np.eye(2)), pg.Relu(), BOTH)
    proof = pg.certify(both, np.r_[saddle / 20, [[20] * 3]])
    assert proof.verdict == Verdict.saddle and proof.moved < 1e-14


def test_a_reason_names_the_students_and_the_cause() -> None:
    def reason(activation: Any, spare: Any) -> str:
        landscape = NetworkLandscape(Network(V[:2, :2]), activation, ALL)
        one = settled(landscape, [[1], [1], [1], [0]])
        return pg.certify(landscape, np.c_[one, spare]).reason

    assert "student 1 is zero" in reason(pg.Relu(), [0, 0, 1, 0])
    assert "student 1 is saturated" in reason(pg.Relu(), [1, 0, 1, -30])
    assert "student 1 has a top weight near 0" in reason(pg.Gelu(), [1, -1, 0, 0])
    assert "students 1 and 2 are alike, or nearly so, and cancel" in reason(pg.Erf(), [[1, 1], [0, 0], [1, -1], [0, 0]])
    # On the sphere J = 6 (1 − m³), whose equator is an inflection.
    equator = pg.certify(pg.on_sphere(NetworkLandscape(Network([[1], [0]]), pg.Hermite([0, 0, 0, 1]))), [0, 1])
    assert equator.verdict == Verdict.undecided and "flat along a move of student 0" in equator.reason


def test_a_certificate_is_true_as_printed() -> None:
    block = pg.BlockPoint([5, 1], [[0.986704, 0.224516], [0.308011, -0.601512]], [-0.050413, 0])
    for proof in [pg.certify(pg.Landscape(V), TWO, polish_radius=2), pg.certify(pg.Landscape(V), V), pg.certify(block)]:
        center = proof.center
        entries = center.ravel() if isinstance(center, np.ndarray) else np.r_[center.blocks.ravel(), center.within]
        printed = re.findall(r"-?\d[\d.e+-]*", repr(proof).split("center=")[1].split("radius=")[0])[-len(entries) :]
        for text, entry in zip(printed, entries, strict=True):
            assert float(text) == entry and abs(Fraction(text) - Fraction(entry)) <= proof.radius / 4


def test_a_number_is_not_rounded_into_an_interval() -> None:
    tenth: Any = pg.Interval(0.1, 0.1)
    assert 0.1 in tenth and Fraction(0.1) in tenth and Decimal.from_float(0.1) in tenth
    assert Fraction(1, 10) not in tenth and Decimal("0.1") not in tenth and np.float32(0.1) not in tenth
    large: Any = pg.Interval(0, 2**53)
    assert 2**53 in large and 2**53 + 1 not in large and np.int64(2**53 + 1) not in large


Long = np.longdouble


def long_gradient(sigma: Any, slope: Any, teacher: Network, decay: float, point: Any) -> tuple[Any, Any]:
    """The loss and gradient of one student (w, b) in one dimension, by tanh–sinh rules between the bends."""
    neurons = [(point[0], point[1], 1), *zip(teacher.weights[0], teacher.biases, -teacher.top, strict=True)]
    ends = np.unique(np.clip([*range(-12, 13, 3), *(-Long(b) / w for w, b, _ in neurons)], -12, 12))
    steps = np.arange(-220, 221, dtype=Long) / 64
    middles, halves = (ends[1:, None] + ends[:-1, None]) / 2, np.diff(ends)[:, None] / 2
    x = middles + halves * np.tanh(2 * np.sinh(steps))
    weights = halves * np.cosh(steps) / np.cosh(2 * np.sinh(steps)) ** 2 * np.exp(-x * x / 2)
    weights /= weights.sum()
    error = sum(top * sigma(w * x + b) for w, b, top in neurons)
    pull = weights * error * slope(point[0] * x + point[1])
    gradient = np.array([(pull * x).sum(), pull.sum()]) + decay * point
    return (weights * error**2).sum() / 2 + decay * (point @ point) / 2, gradient


def long_critical_point(derivatives: Callable[[Any], tuple[Any, Any]], point: Any) -> tuple[Any, Any, float]:
    """Newton's method, with the Hessian by differences. Returns the point, its loss and its smallest eigenvalue."""
    point, step = point.astype(Long), Long(2) ** -22
    for _ in range(3):
        rows = [derivatives(point + move)[1] - derivatives(point - move)[1] for move in step * np.eye(2)]
        hessian = np.array(rows, float) / float(2 * step)
        point = point - np.linalg.solve(hessian, derivatives(point)[1].astype(float))
    return point, derivatives(point)[0], np.linalg.eigvalsh(hessian)[0]


# The values and the slope; the teacher's weights, biases and top weights; and the student at which a minimum and a
# saddle meet for that teacher.
FOLDS: dict[Any, Any] = {
    pg.Relu(): (
        (lambda z: np.maximum(z, 0), lambda z: z > 0),
        ([1.3, -0.7], [-1.3, 0.7], [1.9, 11.616045994731]),
        [2.2090855321127, -2.0268648229309],
    ),
    pg.Hermite([0, 1, 0.5, 0.25]): (
        (lambda z: z + (z * z - 1) / 2 + (z**3 - 3 * z) / 4, lambda z: 1 + z + 3 * (z * z - 1) / 4),
        ([0.1, 2], [1.2, -0.5], [-0.6, -0.0062250212325436]),
        [-0.5493076584178, -0.9181431634771],
    ),
    pg.Softplus(): (
        (lambda z: np.logaddexp(0, z), lambda z: 1 / (1 + np.exp(-z))),
        ([4, -4], [-2, -2], [1, 0.6755310208277842]),
        [-2.1575173038617, -0.7700161138963],
    ),
}


@pytest.mark.skipif(np.finfo(Long).eps > 1e-18, reason="long double has no more digits than double")
@pytest.mark.parametrize("activation", FOLDS, ids=repr)
def test_verdicts_are_right_or_undecided_on_both_sides_of_a_fold(activation: Any) -> None:
    (sigma, slope), (weights, biases, top), fold = FOLDS[activation]
    decay, decided = 2.0**-10, []
    for change, side in itertools.product([1e-5, -1e-5, 2e-11, -2e-11], [1, -1]):
        teacher = Network([weights], np.add(top, [0, change]), biases)
        landscape = pg.with_weight_decay(NetworkLandscape(teacher, activation, BIASES), decay)
        soft = np.linalg.eigh(landscape.hessian(fold))[1][:, 0]
        proof = pg.certify(landscape, fold + side * abs(change) ** 0.5 * soft, polish_radius=0.05)
        if proof.verdict == Verdict.undecided:
            continue
        center = proof.center.ravel()
        found, loss, eigenvalue = long_critical_point(partial(long_gradient, sigma, slope, teacher, decay), center)
        assert proof.verdict == (Verdict.strict_minimum if eigenvalue > 0 else Verdict.saddle)
        assert np.linalg.norm(found - center) <= proof.radius / 2 + 1e-17 / abs(eigenvalue)
        assert proof.loss.lower - Long(1e-16) <= loss <= proof.loss.upper + Long(1e-16)
        assert proof.smallest_eigenvalue.lower - 1e-11 <= eigenvalue <= proof.smallest_eigenvalue.upper + 1e-11
        decided.append((change, eigenvalue))
    # A minimum and a saddle at each distance, and all on one side.
    assert sorted(np.sign([eigenvalue for _, eigenvalue in decided])) == [-1, -1, 1, 1]
    assert len({np.sign(change) for change, _ in decided}) == 1
    assert min(abs(eigenvalue) for _, eigenvalue in decided) < 1e-4


@pytest.mark.parametrize("d", [2, 4])
def test_verdicts_on_the_sphere_are_right_or_undecided_beside_a_pitchfork(d: int) -> None:
    # At the overlap m, J = c² (1 − m) + (1 − m²)/2. At m = −1 that is 2c², with the curvature 1 − c².
    for bits, side in itertools.product([4, 20, 36, 44, 52], [1, 0, -1]):
        c = 1 + side * 2.0**-bits
        landscape = pg.on_sphere(NetworkLandscape(Network(np.eye(d, 1)), pg.Hermite([0, c, 0.5])))
        proof: Any = pg.certify(landscape, -np.eye(d, 1))
        if proof.verdict == Verdict.undecided:
            assert side == 0 or bits > 20
            continue
        assert side != 0 and proof.verdict == (Verdict.saddle if side > 0 else Verdict.strict_minimum)
        assert np.linalg.norm(proof.center + np.eye(d, 1)) <= proof.radius / 2
        assert 2 * Fraction(c) ** 2 in proof.loss and 1 - Fraction(c) ** 2 in proof.smallest_eigenvalue


def test_a_constant_ramp_keeps_its_curvature() -> None:
    """The feature is 2, so the loss is 2a² + a²/4."""
    student = pg.Network([[0.0]], biases=[2.0])
    bare = pg.NetworkLandscape(pg.Network([[1.0]], [0.0]), trained=pg.Trained(False, True), student=student)
    assert 4.5 in pg.certify(pg.with_weight_decay(bare, 0.5), [[0.0]]).smallest_eigenvalue


def test_a_point_with_no_free_coordinate_gets_no_false_verdict() -> None:
    silent = pg.NetworkLandscape(pg.Network(np.eye(2, 1), [0.0]), pg.Gelu())
    assert pg.certify(pg.with_weight_decay(silent, 0.1), np.zeros((2, 1))).verdict != Verdict.saddle
    both = pg.NetworkLandscape(pg.Network([[1.0]]), trained=pg.Trained(top=True))
    assert 0.25 in pg.certify(pg.tied(both, [[1.0], [0.0]]), [[1.0]]).loss


def test_a_symmetry_that_is_not_proved_is_named_with_its_students() -> None:
    teacher, sigma = pg.polynomial_teacher({(1, 1): 1}, 3)
    landscape = pg.NetworkLandscape(teacher, pg.Hermite([0, 0, 1]), pg.Trained(top=True), teacher_activation=sigma)
    end = pg.descend(landscape, [[1, 0.5], [0.5, -1], [0, 0], [1, -1]], method=pg.TrustRegion()).point
    proof = pg.certify(landscape, end)
    assert proof.verdict == Verdict.undecided and "student" in proof.reason
