"""The pictures of the manual's page on spectra, mixtures and targets."""

import numpy as np
import popgrad
from matplotlib.figure import Figure
from style import BLUE, GREY, ORANGE, new_figure


def xor_clusters(quick: bool) -> Figure:
    """Online SGD on four clusters: the losses of a narrow and a wide student, and the worst end of each."""
    d, variance, random = 50, 0.05, np.random.default_rng(0)
    centres, labels = np.r_[np.eye(2, d), -np.eye(2, d)], [1, -1, 1, -1]
    landscape = popgrad.mixture(
        popgrad.NetworkLandscape(
            popgrad.Network(np.zeros((d, 0)), output_bias=label),
            trained=popgrad.Trained(top=True),
            inputs=popgrad.GaussianInputs(centre, variances=np.full(d, variance)),
        )
        for centre, label in zip(centres, labels)
    )
    figure = new_figure(3)
    curves, *planes = figure.subplots(1, 3, width_ratios=(1.3, 1, 1))
    steps = range(0, 100 if quick else 2001, 50)
    for axes, width, shade in zip(planes, (4, 12), (GREY, "#009e73")):
        starts = [
            np.r_[random.normal(size=(d, width)) / np.sqrt(d), [0.1 * (-1.0) ** np.arange(width)]]
            for _ in range(2 if quick else 10)
        ]
        runs = [
            popgrad.sgd(landscape, each, steps, step=0.05, keep_weights=True, seed=n) for n, each in enumerate(starts)
        ]
        lines = curves.plot(steps, np.array([run.loss[0] for run in runs]).T, color=shade, linewidth=0.9)
        lines[0].set_label(f"K = {width}")
        for centre, label in zip(centres, labels):
            cloud = centre[:2, None] + np.sqrt(variance) * random.normal(size=(2, 150))
            axes.plot(*cloud, ".", color=BLUE if label > 0 else ORANGE, alpha=0.25, markersize=3)
        worst = max(runs, key=lambda run: float(run.loss[0, -1]))
        for tip, top in zip(worst.weights[0, -1, :2].T, worst.top[0, -1]):
            axes.plot([0, tip[0]], [0, tip[1]], "-o", color=BLUE if top > 0 else ORANGE, markevery=[1], markersize=4)
        axes.set(title=f"worst run, K = {width}", xlabel="$x_1$", xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), aspect=1)
    planes[0].set_ylabel("$x_2$")
    curves.set(xlabel="steps", ylabel="loss", ylim=(0, None))
    curves.legend()
    return figure


def staircase(quick: bool) -> Figure:
    """Gradient flow of 16 ReLU students at d = 1000: the loss, and the weights along the target's directions."""
    width, times = 16, np.geomspace(0.5, 1 if quick else 300, 150)
    weights = popgrad.weights_from_overlaps(popgrad.random_overlaps(width, np.eye(3), 1000)).students
    start = np.r_[weights, [0.01 * (-1.0) ** np.arange(width)], [np.linspace(-1, 1, width)]]
    figure = new_figure(3.2)
    losses, parts = figure.subplots(1, 2, sharex=True)
    targets: list[dict[tuple[int, ...], float]] = [{(1, 1, 1): 1}, {(1,): 1, (1, 1): 1, (1, 1, 1): 1}]
    for terms, color, label in zip(targets, (ORANGE, BLUE), ("$z_1z_2z_3$", "$z_1 + z_1z_2 + z_1z_2z_3$")):
        teacher, activation = popgrad.polynomial_teacher(terms, len(weights))
        trained = popgrad.Trained(top=True, biases=True)
        landscape = popgrad.NetworkLandscape(
            teacher, trained=trained, output_bias="optimal", teacher_activation=activation
        )
        points = popgrad.flow(landscape, start, times, tolerance=1e-5).points
        losses.semilogx(times, [landscape.loss(point) for point in points], color=color, label=label)
    for axis, style in enumerate(("-", "--", ":")):
        parts.semilogx(times, np.linalg.norm(points[:, axis], axis=1), style, color=BLUE, label=f"$z_{axis + 1}$")
    losses.set(xlabel="time", ylabel="loss", ylim=(0, None))
    parts.set(xlabel="time", ylabel="norm of the weights along", ylim=(0, None))
    losses.legend()
    parts.legend()
    return figure
