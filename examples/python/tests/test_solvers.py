"""The solvers, block points and certificates, and their results."""

import pickle
import re
from typing import Any

import numpy as np
import popgrad
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from popgrad import Kind, Status

# The published k = 6 minimum, polished in high precision.
LOSS = 0.025080581002463
SMALLEST_EIGENVALUE = 0.0047003547036
SIX = popgrad.Landscape(np.eye(6))


def test_the_k6_minimum_is_certified(example: popgrad.BlockPoint) -> None:
    dense, block = popgrad.certify(SIX, popgrad.to_dense(example)), popgrad.certify(example)
    for proof in (dense, block):
        assert proof.verdict == popgrad.Verdict.strict_minimum
        assert proof.loss.midpoint == pytest.approx(LOSS, abs=1e-9)
        assert proof.smallest_eigenvalue.lower == pytest.approx(SMALLEST_EIGENVALUE, abs=1e-6)
        assert proof.loss.upper in proof.loss and not proof.loss.contains(0.025)
    assert_allclose(dense.center, popgrad.to_dense(block.center), atol=1e-9)
    rough = popgrad.certify(SIX, popgrad.to_dense(example), polish_radius=0)
    assert rough.verdict == popgrad.Verdict.undecided and rough.reason and rough.loss.width == np.inf


def test_trained_top_weights_make_the_k6_minimum_a_manifold(example: popgrad.BlockPoint) -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(9, 6)), popgrad.Relu(), popgrad.Trained(top=True))
    proof = popgrad.certify(landscape, np.r_[popgrad.to_dense(example) / 2, np.zeros((3, 6)), np.full((1, 6), 2)])
    assert proof.verdict == popgrad.Verdict.minimum_manifold and proof.smallest_eigenvalue.lower > 0
    assert proof.loss.midpoint == pytest.approx(LOSS, abs=1e-9)


def test_descent_ends_in_the_k6_minimum(example: popgrad.BlockPoint) -> None:
    start = 1.1 * popgrad.to_dense(example)
    end = popgrad.descend(SIX, start)
    found = popgrad.classify(SIX, end.point)
    assert (end.status, found.kind) == (Status.converged, Kind.spurious_minimum)
    assert (end.loss, found.eigenvalues[0]) == pytest.approx((LOSS, SMALLEST_EIGENVALUE))
    assert popgrad.classify(SIX, start).kind == Kind.not_critical
    assert popgrad.classify(SIX, start, polish_radius=0.5).kind == Kind.spurious_minimum
    assert popgrad.classify(SIX, start, polish_radius=0, gradient_tolerance=1).kind == Kind.not_critical
    assert popgrad.classify(SIX, end.point, eigenvalue_tolerance=0.01).kind == Kind.degenerate


def test_each_option_of_descent_and_flow_takes_effect() -> None:
    # On its teacher's ray, w − v shrinks by 1 − step/2 in a step, and J = (w − v)²/4.
    line = popgrad.Landscape([1])
    assert popgrad.descend(line, [3], step=1, max_steps=2).point == pytest.approx(1.5)
    assert popgrad.descend(line, [3], loss_target=0.1).status == Status.reached_target
    assert popgrad.descend(line, [3], gradient_tolerance=1e-3).steps < popgrad.descend(line, [3]).steps
    assert popgrad.flow(line, [3], [2]).last_point == pytest.approx(1 + 2 / np.e)
    assert popgrad.flow(line, [3], [2], tolerance=1e-3).steps < popgrad.flow(line, [3], [2]).steps
    short = popgrad.flow(line, [3], [2], max_steps=1)
    assert (short.status, short.points.shape) == (Status.step_limit, (0, 1, 1))


def test_help_gives_the_true_defaults() -> None:
    def stated(function: Any, option: str) -> float:
        found = re.search(rf"^{option}:.*?by default ([0-9.]+e-[0-9]+)", function.__doc__, re.DOTALL | re.MULTILINE)
        assert found
        return float(found[1])

    line = popgrad.Landscape([1])
    found = popgrad.census(line, runs=1)
    assert stated(popgrad.descend, "gradient_tolerance") == pytest.approx(found.plan.gradient_tolerance, 0.02, 0)
    assert stated(popgrad.census, "class_tolerance") == pytest.approx(found.class_tolerance, 0.02, 0)
    tolerance = stated(popgrad.flow, "tolerance")
    loose, default, tight = (
        popgrad.flow(line, [3], [20], tolerance=each) for each in (4 * tolerance, None, tolerance / 4)
    )
    assert loose.steps < default.steps < tight.steps


def test_a_census_says_what_it_ran_and_why_runs_did_not_finish() -> None:
    found = popgrad.census(SIX, runs=3, step=50)
    assert (found.unfinished, found.plan.step, found.plan.students) == (3, 50, 6)
    assert_array_equal(found.teacher.weights, np.eye(6))
    assert "step" in found.reason and np.isnan(found.share(found.spurious).estimate)
    with pytest.raises(ValueError, match="second.plan.step"):
        popgrad.merge(SIX, found, popgrad.census(SIX, runs=1, first_run=3, step=60))


def test_the_solvers_take_a_network_landscape() -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network([1, 0], top=[2]), popgrad.Erf(), popgrad.Trained(top=True))
    end = popgrad.descend(landscape, [0.5, 0.5, 1], step=0.3)
    assert_allclose(end.point.ravel(), [1, 0, 2], atol=1e-6)
    assert popgrad.classify(landscape, end.point).kind == Kind.global_minimum
    assert_allclose(popgrad.flow(landscape, [0.5, 0.5, 1], [2000]).last_point, end.point, atol=1e-6)
    assert popgrad.census(landscape, runs=2, loss_target=1e-3).global_ == 2


def test_a_census_agrees_with_the_published_share() -> None:
    found = popgrad.census(popgrad.Landscape(np.eye(10)), runs=300, loss_target=1e-3)
    assert (
        found.global_ + found.lowest + found.spurious + found.unfinished
        == sum(each.count for each in found.classes)
        == 300
    )
    share = found.share(found.spurious)
    assert share.lower < share.estimate < share.upper
    assert abs(share.estimate - 0.346) < 4 * np.sqrt(0.346 * 0.654 * (1 / 300 + 1 / 1000))


def test_shards_merge_into_the_whole_census_and_a_run_replays() -> None:
    landscape = popgrad.Landscape(np.eye(9))
    whole = popgrad.census(landscape, runs=30, seed=2**63, threads=3)
    shards = [popgrad.census(landscape, runs=15, first_run=first, seed=2**63, threads=1) for first in (0, 15)]
    assert popgrad.merge(landscape, *pickle.loads(pickle.dumps(shards))) == whole != shards[0]
    worst = whole.classes[-1]
    assert worst.kind == Kind.spurious_minimum
    replay = popgrad.descend(landscape, popgrad.census_start(landscape, worst.run, seed=2**63))
    assert replay.loss == pytest.approx(worst.loss)


def test_a_python_start_serves_every_thread_and_depends_only_on_seed_and_run() -> None:
    starts = {}

    def start(run: int, generator: np.random.Generator) -> Any:
        starts[run] = generator.normal(size=(6, 7))
        return starts[run]

    found = popgrad.census(SIX, runs=8, seed=3, threads=4, start=start, loss_target=1e-2)
    assert found.classes[0].representative.shape == (6, 7)
    assert len({each[0, 0] for each in starts.values()}) == 8
    assert_array_equal(starts[5], popgrad.census_start(SIX, 5, seed=3, start=start))


def test_block_calls_agree_with_dense_ones(example: popgrad.BlockPoint) -> None:
    dense = popgrad.to_dense(example)
    assert popgrad.loss(example) == pytest.approx(SIX.loss(dense))
    assert_allclose(popgrad.to_dense(popgrad.gradient(example)), SIX.gradient(dense), atol=1e-13)
    values = [each.value for each in popgrad.spectrum(example) for _ in range(each.multiplicity)]
    assert_allclose(values, np.linalg.eigvalsh(SIX.hessian(dense)), atol=1e-12)
    shuffled = dense[::-1, [2, 5, 0, 1, 4, 3]]
    form = popgrad.find_blocks(shuffled)
    assert sorted(form.point.sizes) == [1, 5]
    assert_allclose(popgrad.to_dense(form.point), shuffled[np.ix_(form.rows, form.columns)])
    assert popgrad.newton(example).loss == pytest.approx(LOSS, abs=1e-14)
    assert popgrad.newton(example, radius=1e-12).status == Status.lost


def test_a_family_reaches_the_loss_of_arjevani_and_field(example: popgrad.BlockPoint) -> None:
    reports = []
    family = popgrad.follow_family(example, [6.5, 1000], max_ratio=4, progress=lambda *report: reports.append(report))
    assert (family.status, reports[-1]) == (Status.completed, (2, 2))
    assert family.members[1].point().sizes == [999, 1]
    assert 1000 * family.members[1].loss == pytest.approx(0.292553, abs=1e-6)
    with pytest.raises(ValueError, match="width is 6.5"):
        family.members[0].point()


def test_results_print_briefly() -> None:
    assert repr(popgrad.descend(SIX, np.eye(6), max_steps=0)).startswith("Descent(point=<6 x 6 array>, loss=0, ")
    assert repr(popgrad.Network([1, 2], [0.5])) == "Network(weights=[[1], [2]], top=[0.5], biases=[], output_bias=0)"
    assert "\n  EndClass(count=2, " in repr(popgrad.census(popgrad.Landscape([1, 0]), runs=2))
    assert repr(popgrad.Interval(1 / 3, 2 / 3)) == "[0.333333333333333, 0.666666666666667]"
    assert repr(SIX) == "Landscape(teachers=<6 x 6 array>)"
    assert "activation=Relu()" in repr(popgrad.NetworkLandscape(popgrad.Network([1])))


def test_landscapes_and_certificates_survive_pickling(example: popgrad.BlockPoint) -> None:
    inputs = popgrad.GaussianInputs([1, 2], [[2, 1], [1, 3]])
    general = popgrad.NetworkLandscape(
        popgrad.Network(np.eye(2)), popgrad.LeakyRelu(0.2), inputs=inputs, output_bias="optimal"
    )
    for landscape in (popgrad.Landscape(np.eye(2)), general):
        assert pickle.loads(pickle.dumps(landscape)).loss([3, 1]) == landscape.loss([3, 1])
    proof = popgrad.certify(example)
    assert pickle.loads(pickle.dumps(proof)) == proof
    assert pickle.loads(pickle.dumps(popgrad.OrthogonalGroup.cyclic(3))).size == 3
