"""The pictures of the manual's pages on constraints, splits and barriers."""

import numpy as np
import popgrad
from matplotlib.figure import Figure
from style import BLUE, GREY, ORANGE, new_figure

COLORS = (BLUE, ORANGE, "#009e73", "#cc79a7")


def graph_of_minima(quick: bool) -> Figure:
    """The classes of a census at k = 10 with the saddles that join them, and the loss on each one's path."""
    landscape = popgrad.Landscape(np.eye(10))
    ends = popgrad.census(landscape, runs=10 if quick else 3000, loss_target=1e-8).classes
    figure = new_figure(3.6)
    graph, paths = figure.subplots(1, 2, sharey=True)
    losses = np.array([end.loss for end in ends])

    def place_below(point: np.typing.NDArray[np.float64]) -> int:
        lowest = popgrad.descend(landscape, popgrad.descend(landscape, point).point, method=popgrad.TrustRegion())
        return int(np.argmin(np.abs(losses - lowest.loss)))

    for place, (end, color) in enumerate(zip(ends[1:], COLORS), 1):
        way = popgrad.barrier(landscape, end.representative, landscape.teachers)
        popgrad.plot(way, paths, color=color)

        nudge = 1e-3 * popgrad.lowest_modes(landscape, way.saddle, 1).directions[0]
        lower = min(place_below(way.saddle + nudge), place_below(way.saddle - nudge))
        top = popgrad.certify(landscape, way.saddle).loss.midpoint
        graph.plot([place, place - 0.4, lower], [end.loss, top, losses[lower]], color=color)
        graph.plot(place - 0.4, top, "x", color="black", label="certified saddle" if place == 1 else None)
        graph.annotate(
            f"+{way.height:.5f}", (place - 0.4, top), (-6, 5), textcoords="offset points", ha="right", size=9
        )
    graph.plot(losses, "o", color="black", label="minimum")
    graph.set_xticks(range(len(ends)), [str(end.count) for end in ends])
    graph.set(title="Minima and their barriers", xlabel="runs that end there", ylabel="loss", xlim=(-0.7, None))
    graph.margins(y=0.1)
    graph.legend(loc="lower right")
    paths.set(title="Paths to the teacher", ylabel="")
    return figure


def grow_by_splits(quick: bool) -> Figure:
    """The loss in each step of TrustRegion, with a split whenever it has converged."""
    k = 2 if quick else 12
    landscape, students = popgrad.Landscape(np.eye(k)), np.ones((k, 1))
    figure = new_figure(3.2)
    axes = figure.subplots()
    done = 0
    while True:
        run = popgrad.descend(landscape, students, method=popgrad.TrustRegion(), record_steps=range(1000))
        axes.plot(done + np.arange(len(run.losses)), run.losses, color=BLUE)
        done += run.steps
        axes.plot(done, run.loss, "o", color=ORANGE, markersize=4)
        axes.annotate(str(students.shape[1]), (done, run.loss), (2, 5), textcoords="offset points", size=9)
        wider = popgrad.split(landscape, run.point)
        if wider.neuron < 0:
            break
        students = wider.point
    axes.set(
        title=f"Growing a network for {k} teachers; the numbers are widths",
        xlabel="steps",
        ylabel="loss, logarithmic above 1",
    )
    axes.set_yscale("symlog", linthresh=1)
    axes.set_yticks([0, 0.5, 1, 2, 5, 10], ["0", "0.5", "1", "2", "5", "10"])
    axes.set_ylim(-0.05, 12)
    return figure


def escape_on_the_sphere(quick: bool) -> Figure:
    """The time at which the flow from the overlap 1/√d reaches ½."""
    dimensions = np.geomspace(10, 1e6, 2 if quick else 16)
    times = np.geomspace(0.01, 1e6, 2000)
    figure = new_figure(3.2)
    axes = figure.subplots()
    laws = {2: (np.log(dimensions) / 4, "(log d)/4"), 3: (dimensions**0.5 / 3, "√d/3"), 4: (dimensions / 8, "d/8")}
    for (k, (law, name)), color in zip(laws.items(), COLORS):
        activation = popgrad.Hermite([0] * k + [float(np.prod(np.arange(1, k + 1))) ** -0.5])
        landscape = popgrad.on_sphere(popgrad.NetworkLandscape(popgrad.Network([1, 0]), activation))
        overlaps = [popgrad.flow(landscape, [1, np.sqrt(d - 1)], times).points[:, 0, 0] for d in dimensions]
        axes.loglog(
            dimensions, [times[np.argmax(each >= 0.5)] for each in overlaps], "o", color=color, label=f"He$_{k}$"
        )
        axes.loglog(dimensions, law, "--", color=GREY, linewidth=1)
        axes.annotate(name, (dimensions[-1], law[-1]), (7, 0), textcoords="offset points", va="center")
    axes.set(xlabel="dimension d", ylabel="time to the overlap ½", xlim=(6, 6e6))
    axes.legend()
    return figure


def shared_filter(quick: bool) -> Figure:
    """The loss of a filter with two weights on eight patches, and flows from a circle of starts."""
    teacher, grid = np.array([-1, 1]), np.linspace(-1.6, 1.6, 8 if quick else 120)
    figure = new_figure(3.9)
    for axes, stride, title in zip(figure.subplots(1, 2, sharey=True), (2, 1), ("Without overlap", "With overlap")):
        basis = popgrad.shared_filter(2, 8, stride)
        landscape = popgrad.tied(popgrad.Landscape((basis @ teacher).reshape(-1, 8, order="F")), basis)
        losses = np.array([[landscape.loss([x, y]) for x in grid] for y in grid])
        axes.contour(grid, grid, np.sqrt(losses), 18, colors="#bbbbbb", linewidths=0.7)
        for angle in np.linspace(0.1, 2 * np.pi + 0.1, 2 if quick else 20, endpoint=False):
            start = 1.55 * np.array([np.cos(angle), np.sin(angle)])
            path = popgrad.flow(landscape, start, np.geomspace(1e-4, 100, 400)).points[:, :, 0]
            color = BLUE if np.allclose(path[-1], teacher) else ORANGE
            axes.plot(*path.T, color=color, linewidth=1)
            axes.plot(*path[-1], "o", color=color)
        axes.set(title=title, xlabel="first weight", aspect=1)
    figure.axes[0].set_ylabel("second weight")
    return figure
