"""plot draws each result's own numbers."""

import dataclasses
from typing import Any

import matplotlib
import numpy as np
import popgrad as pg
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure

LANDSCAPE = pg.Landscape(np.eye(3, 2))
START = np.array([[0.5, 0.1], [0.2, 0.4], [0.3, -0.3]])


def drawn(result: Any, **style: Any) -> Axes:
    axes = Figure().subplots()
    assert pg.plot(result, axes, **style) is axes
    assert axes.get_xlabel() and axes.get_ylabel()
    return axes


def first_line(result: Any) -> list[list[float]]:
    return drawn(result).lines[0].get_xydata().T.tolist()


def test_losses_are_drawn_against_the_steps_or_times_that_were_asked_for() -> None:
    descent = pg.descend(LANDSCAPE, START, record_steps=[0, 3, 10, 500], max_steps=20)
    assert first_line(descent) == [[0, 3, 10], [LANDSCAPE.loss(each) for each in descent.points]]
    flow = pg.flow(LANDSCAPE, START, [0.5, 2])
    assert first_line(flow) == [[0.5, 2], flow.losses.tolist()]
    limit = pg.sgd_limit(LANDSCAPE, START, [0, 1, 4], rate=0.5)
    assert first_line(limit) == [[0, 1, 4], limit.loss.tolist()]
    runs = pg.sgd(LANDSCAPE, START, [0, 7, 30], step=0.1, runs=5)
    assert first_line(runs) == [[0, 7, 30], np.sort(runs.loss, axis=0)[2].tolist()]


def test_the_test_loss_and_the_losses_of_tasks_are_drawn_beside_the_training_loss() -> None:
    runs = pg.sgd(pg.sampled(LANDSCAPE, 20), START, [0, 7], step=0.1, test=LANDSCAPE)
    lines = {line.get_label(): line.get_ydata().tolist() for line in drawn(runs).lines}
    assert lines == {"training": runs.loss[0].tolist(), "test": runs.test_loss[0].tolist()}
    limit = pg.sgd_limit(pg.mixture([LANDSCAPE, pg.Landscape(np.ones((3, 1)))]), START, [0, 1], rate=0.1)
    assert [line.get_ydata().tolist() for line in drawn(limit).lines[1:]] == limit.task_losses.T.tolist()


def test_a_stored_result_without_its_steps_is_drawn_against_the_record() -> None:
    runs = dataclasses.replace(pg.sgd(LANDSCAPE, START, [0, 7, 30], step=0.1), steps=np.empty(0))
    assert first_line(runs)[0] == [0, 1, 2] and drawn(runs).get_xlabel() == "record"


def test_a_census_has_a_mark_for_each_class() -> None:
    census = pg.census(pg.Landscape(np.eye(8)), runs=100, loss_target=1e-3)
    marks = sorted(tuple(mark) for line in drawn(census).lines for mark in line.get_xydata())
    assert len(marks) > 1 and marks == [(each.loss, each.count) for each in census.classes]


def test_a_dense_spectrum_and_that_of_a_block_point_count_the_same_eigenvalues(example: pg.BlockPoint) -> None:
    found = pg.classify(pg.Landscape(np.eye(6)), pg.to_dense(example))
    values, counts = np.array(first_line(found))
    for value, count in zip(*first_line(pg.spectrum(pg.find_blocks(found.point).point))):
        assert counts[values < value + 1e-8].max() == count


def test_a_barrier_has_its_saddle_at_the_top_of_its_path(example: pg.BlockPoint) -> None:
    landscape = pg.Landscape(np.eye(6))
    start = pg.newton(landscape, pg.to_dense(example))
    barrier = pg.barrier(landscape, start.point, np.eye(6))
    path, saddles = drawn(barrier).lines
    assert max(saddles.get_ydata()) == max(path.get_ydata()) == pytest.approx(start.loss + barrier.height)


def test_a_bifurcation_diagram_is_dashed_where_the_index_is_positive() -> None:
    erf = pg.NetworkLandscape(pg.Network(np.eye(2)), pg.Erf())
    equal = pg.descend(pg.with_weight_decay(erf, 0.1), np.full((2, 2), 0.3)).point
    branch = pg.follow(lambda decay: pg.with_weight_decay(erf, decay), equal, 0.1, 0.01)
    stable, unstable, event = drawn(branch).lines
    assert (stable.get_linestyle(), unstable.get_linestyle()) == ("-", "--")
    assert stable.get_xdata()[-1] == unstable.get_xdata()[0] == event.get_xdata()[0] == branch.events[0].parameter


def test_without_axes_it_opens_a_figure_and_passes_the_style_on() -> None:
    matplotlib.use("Agg")
    axes = pg.plot(pg.flow(LANDSCAPE, START, [1, 2]), color="red", label="flow")
    assert axes.lines[0].get_color() == "red" and axes.get_legend().get_texts()[0].get_text() == "flow"


def test_what_has_no_picture_is_refused() -> None:
    with pytest.raises(ValueError, match="result is a ndarray"):
        pg.plot(START)
    with pytest.raises(ValueError, match="give `record_steps`"):
        drawn(pg.descend(LANDSCAPE, START, max_steps=1))
