"""The pictures of the manual's page on online SGD."""

import numpy as np
import popgrad
from matplotlib.figure import Figure
from style import BLUE, GREY, ORANGE, new_figure


def sgd_plateau(quick: bool) -> Figure:
    """Two erf students on two teachers: the limit, and eight runs at three dimensions, from the same overlaps."""
    start = popgrad.weights_from_overlaps(popgrad.random_overlaps(2, np.eye(2), 100))
    landscape = popgrad.NetworkLandscape(popgrad.Network(start.teachers), popgrad.Erf())
    times = np.arange(0, 10 if quick else 201)
    limit = popgrad.sgd_limit(landscape, start.students, times, rate=1)
    figure = new_figure(3.2)
    for axes, d in zip(figure.subplots(1, 3, sharey=True), (100, 1000, 10_000)):
        runs = popgrad.sgd(landscape, start.students, (times * d).tolist(), step=1 / d, dimension=d, runs=8)
        simulated = axes.semilogy(times, runs.loss.T, color=ORANGE, linewidth=0.7)
        exact = axes.semilogy(times, limit.loss, color=BLUE, linewidth=2)
        axes.set(title=f"d = {d}", xlabel="steps / d", ylim=(1e-5, 1))
    figure.axes[0].set_ylabel("loss")
    figure.axes[2].legend([exact[0], simulated[0]], ["sgd_limit", "sgd"], loc="upper right")
    return figure


def sgd_spare_students(quick: bool) -> Figure:
    """The loss that label noise leaves, when two students start on two teachers and the rest at zero."""
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(2)), popgrad.Erf())
    spare, noise = np.arange(2 if quick else 6), 0.01
    starts = [np.eye(2, 2 + int(n)) for n in spare]
    figure = new_figure(3.2)
    axes = figure.subplots()
    for rate, color in ((0.05, BLUE), (0.2, ORANGE)):
        ends = [popgrad.sgd_limit(landscape, start, [1e4], rate=rate, label_noise=noise) for start in starts]
        axes.plot(spare, [end.loss[0] / (noise**2 * rate) for end in ends], "o", color=color, label=f"rate {rate}")
    axes.plot(spare, (spare + 2 / np.sqrt(3)) / (2 * np.pi), "--", color=GREY, label="first order in the rate")
    axes.set(xlabel="spare students", ylabel=r"final loss / ($\nu^2$ rate)", ylim=(0, None))
    axes.legend()
    return figure


def sgd_largest_rate(quick: bool) -> Figure:
    """How fast a small error grows, for K ReLU students near K teachers, with and without the noise term."""
    figure = new_figure(3.2)
    for axes, width, highest in zip(figure.subplots(1, 3, sharey=True), (1, 2, 4), (2.6, 1.6, 1)):
        landscape = popgrad.Landscape(np.eye(width + 1, width))
        start = np.eye(width + 1, width)
        start[width] = 1e-4
        rates = np.linspace(0.02, highest, 2 if quick else 40)
        noisy = np.array([popgrad.sgd_limit(landscape, start, [4, 5], rate=rate).loss for rate in rates])
        flows = [popgrad.flow(landscape, start, [4 * rate, 5 * rate]).points for rate in rates]
        plain = np.array([[landscape.loss(point) for point in points] for points in flows])
        axes.axhline(0, color=GREY, linewidth=0.8)
        for losses, color, label in ((noisy, BLUE, "with the noise term"), (plain, ORANGE, "without it")):
            axes.plot(rates, np.log(losses[:, 1] / losses[:, 0]), color=color, label=label)
        axes.set(title=f"K = M = {width}", xlabel="rate")
    figure.axes[0].set_ylabel("growth rate of the loss")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
