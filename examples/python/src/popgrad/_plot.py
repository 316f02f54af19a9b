"""The usual picture of each result. matplotlib is imported by the call."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._branch_results import Branch, EventKind
from ._results import Barrier, Census, Classification, Descent, Eigenvalue, Family, Flow, Kind, Modes
from ._sgd_results import SgdLimit, SgdRuns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot"]

MARKERS = {EventKind.fold: ("o", "fold"), EventKind.branch: ("s", "branch point")}


def spans_decades(values: ArrayLike) -> bool:
    """Whether a logarithmic axis shows them better. It leaves out zeros."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    positive = finite[finite > 0]
    return positive.size > 1 and finite.min() >= 0 and bool(positive.max() > 100 * positive.min())


def legend(axes: Axes) -> None:
    """One entry for each label, however many results share the axes."""
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles))
    if entries:
        axes.legend(entries.values(), entries.keys())


def curve(axes: Axes, name: str, times: ArrayLike, losses: Any, style: dict[str, Any]) -> None:
    """A result that was stored without its times is drawn against the number of the record."""
    count = np.shape(losses)[-1]
    places = np.asarray(times, float)[:count]
    if len(places) < count:
        name, places = "record", np.arange(float(count))
    if np.ndim(losses) == 2 and len(losses) > 1:
        (line,) = axes.plot(places, np.median(losses, axis=0), **style)
        axes.fill_between(places, *np.quantile(losses, [0.1, 0.9], axis=0), color=line.get_color(), alpha=0.25, lw=0)
    else:
        axes.plot(places, np.ravel(losses), **{"marker": "." if count < 10 else "", **style})
    gaps = np.diff(places)
    if len(gaps) > 1 and spans_decades(gaps):
        axes.set_xscale("symlog", linthresh=places[places > 0].min()) if places[0] == 0 else axes.set_xscale("log")
    if spans_decades(losses):
        axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel=name, ylabel="loss")


def descent(axes: Axes, result: Descent, style: dict[str, Any]) -> None:
    if len(result.losses) == 0:
        raise ValueError("plot: the descent has recorded no loss; give `record_steps` to descend")
    curve(axes, "step", result.record_steps, result.losses, style)


def online(axes: Axes, name: str, times: ArrayLike, result: SgdRuns | SgdLimit, style: dict[str, Any]) -> None:
    """The loss, and beside it the test loss or that of each task."""
    others = {f"task {m}": each for m, each in enumerate(np.moveaxis(result.task_losses, -1, 0))}
    if len(others) < 2:
        others = {"test": result.test_loss} if isinstance(result, SgdRuns) and result.test_loss.size else {}
    curve(axes, name, times, result.loss, {"label": "training" if others else None, **style})
    for (label, losses), dashes in zip(others.items(), itertools.cycle(["--", ":", "-."])):
        curve(axes, name, times, losses, {**style, "label": label, "linestyle": dashes})


def census(axes: Axes, result: Census, style: dict[str, Any]) -> None:
    for number, kind in enumerate(Kind):
        classes = [each for each in result.classes if each.kind == kind]
        if classes:
            losses, counts = [each.loss for each in classes], [each.count for each in classes]
            look = {"color": f"C{number}", "label": kind.name.replace("_", " "), **style}
            axes.vlines(losses, 0, counts, color=look["color"])
            axes.plot(losses, counts, "o", **look)
    unfinished = f", of which {result.unfinished} are unfinished" if result.unfinished else ""
    axes.set(title=f"{result.runs} runs{unfinished}", xlabel="loss", ylabel="runs that end there")
    if spans_decades([each.count for each in result.classes]):
        axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)


def spectrum(axes: Axes, values: ArrayLike, counts: ArrayLike, style: dict[str, Any]) -> None:
    if np.size(values) == 0:
        raise ValueError("plot: the result has no eigenvalues, as at a zero neuron")
    axes.step(values, np.cumsum(counts), **{"where": "post", "marker": ".", **style})
    axes.axvline(0, color="grey", linewidth=0.7)
    if np.asarray(counts).sum() > 1000:
        axes.set_yscale("log")
    axes.set(xlabel="eigenvalue of the Hessian", ylabel="eigenvalues up to this one")


def barrier(axes: Axes, result: Barrier, style: dict[str, Any]) -> None:
    lengths = np.cumsum(np.linalg.norm(np.diff(result.path, axis=0, prepend=result.path[:1]), axis=(1, 2)))
    axes.plot(lengths, result.losses, **style)
    tops = [np.argmin(np.linalg.norm(result.path - saddle, axis=(1, 2))) for saddle in result.saddles]
    if tops:
        axes.plot(lengths[tops], result.losses[tops], "x", color="black", label="saddle")
    axes.set(xlabel="length along the path", ylabel="loss")


def branch(axes: Axes, result: Branch, style: dict[str, Any]) -> None:
    """An event has the lesser index of its two sides, so the greater of two neighbours is that of the line between."""
    indices = np.maximum(result.indices[:-1], result.indices[1:])
    for piece in np.split(np.arange(len(indices)), np.flatnonzero(np.diff(indices)) + 1) if len(indices) else []:
        index, span = indices[piece[0]], slice(piece[0], piece[-1] + 2)
        look = {"color": f"C{index}", "linestyle": "--" if index else "-", "label": f"index {index}", **style}
        axes.plot(result.parameters[span], result.losses[span], **look)
    for event in result.events:
        marker, label = MARKERS[event.kind]
        axes.plot(event.parameter, event.loss, marker, color="black", fillstyle="none", label=label)
    axes.set(xlabel="parameter", ylabel="loss")


def family(axes: Axes, result: Family, style: dict[str, Any]) -> None:
    members = sorted(result.members, key=lambda each: each.width)
    curve(axes, "width", [each.width for each in members], [each.loss for each in members], style)


PICTURES: dict[type, Callable[[Axes, Any, dict[str, Any]], None]] = {
    Descent: descent,
    Flow: lambda axes, result, style: curve(axes, "time", result.times, result.losses, style),
    SgdRuns: lambda axes, result, style: online(axes, "step", result.steps, result, style),
    SgdLimit: lambda axes, result, style: online(axes, "time, in steps / d", result.times, result, style),
    Census: census,
    Classification: lambda axes, result, style: spectrum(
        axes, result.eigenvalues, np.ones_like(result.eigenvalues), style
    ),
    Modes: lambda axes, result, style: spectrum(axes, result.eigenvalues, np.ones_like(result.eigenvalues), style),
    list: lambda axes, result, style: spectrum(
        axes, [e.value for e in result], [e.multiplicity for e in result], style
    ),
    Barrier: barrier,
    Branch: branch,
    Family: family,
}

Drawable = Descent | Flow | SgdRuns | SgdLimit | Census | Classification | Modes | Barrier | Branch | Family


def plot(result: Drawable | list[Eigenvalue], axes: Axes | None = None, **style: Any) -> Axes:
    """Draws the usual picture of a result, into `axes` or else a new figure, and returns the Axes.

    That is the losses of a descent, flow, SGD or family; a census's classes; the eigenvalues of `classify`,
    `lowest_modes` or `spectrum`; a barrier's path; or a bifurcation diagram. Several runs of SGD show as their median,
    in a band from 10% to 90% of them. A test loss, or each task's, is dashed.
    `style` goes to matplotlib's `plot`, as `color` or `label`.
    """
    draw = PICTURES.get(type(result))
    if draw is None or (isinstance(result, list) and not all(isinstance(each, Eigenvalue) for each in result)):
        names = ", ".join(each.__name__ for each in PICTURES if each is not list)
        raise ValueError(f"plot: result is a {type(result).__name__}; it must be a spectrum, or one of {names}")
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").subplots()
    draw(axes, result, style)
    legend(axes)
    return axes
