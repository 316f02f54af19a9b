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


def sgd_forgetting(quick: bool) -> Figure:
    """Two erf students with two heads learn one teacher and then another, whose overlap with it is the similarity."""
    start = np.array([[0, 0], [0, 0], [0.1, 0], [0, 0.1], [0.01, -0.01], [0.01, 0.01]])
    times = np.linspace(0, 400, 3 if quick else 401)

    def first_loss(similarity: float) -> np.ndarray:
        teachers = [np.eye(4, 1), np.array([similarity, np.sqrt(1 - similarity**2), 0, 0])]
        trained = popgrad.Trained(top=True)
        tasks = [popgrad.NetworkLandscape(popgrad.Network(each), popgrad.Erf(), trained) for each in teachers]
        both = popgrad.mixture(tasks, heads=[0, 1])
        return popgrad.sgd_limit(both, start, times, rate=1, shares=lambda t: [t < 200, t >= 200]).task_losses[:, 0]

    figure = new_figure(3.2)
    in_time, at_end = figure.subplots(1, 2)
    for similarity, color in ((0, GREY), (0.4, ORANGE), (0.9, BLUE)):
        in_time.plot(times, first_loss(similarity), color=color, label=f"similarity {similarity}")
    in_time.set(xlabel="steps / d; the task changes at 200", ylabel="loss on the first task")
    in_time.legend(loc=(0.09, 0.62), handlelength=1, fontsize=10)
    similarities = np.linspace(0, 1, 2 if quick else 41)
    at_end.plot(similarities, [first_loss(each)[-1] for each in similarities], color=BLUE)
    at_end.set(xlabel="similarity of the teachers", ylabel="loss on the first task at the end", ylim=(0, None))
    return figure


def sgd_power_law(quick: bool) -> Figure:
    """One erf student on inputs whose variances fall like a power: the limit, and the mean of 16 runs."""
    d, step = 20 if quick else 1000, 0.2
    steps = np.unique(np.geomspace(1, 10 if quick else 20_000, 40).astype(int))
    figure = new_figure(3.2)
    for axes, power in zip(figure.subplots(1, 3, sharey=True), (2, 3, 4)):
        variances = np.arange(1.0, d + 1) ** -power
        teacher = popgrad.Network(np.ones(d) / np.sqrt(variances.sum()))
        landscape = popgrad.NetworkLandscape(teacher, popgrad.Erf(), inputs=popgrad.GaussianInputs(variances=variances))
        limit = popgrad.sgd_limit(landscape, np.zeros(d), steps / d, rate=step * d)
        runs = popgrad.sgd(landscape, np.zeros(d), steps[::2].tolist(), step=step, runs=16)
        axes.loglog(steps, limit.loss, color=BLUE, linewidth=2, label="sgd_limit")
        axes.loglog(steps[::2], runs.loss.mean(0), "o", color=ORANGE, markersize=3.5, label="sgd")
        late = steps[len(steps) // 3 :]
        guide = 2 * limit.loss[-1] * (late / late[-1]) ** (1 / power - 1)
        axes.loglog(late, guide, "--", color=GREY, label="slope 1/a − 1")
        axes.set(title=f"a = {power}", xlabel="steps")
    figure.axes[0].set_ylabel("loss")
    figure.axes[0].legend(loc="lower left")
    return figure
