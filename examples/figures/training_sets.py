"""The pictures of the manual's page on training sets."""

import numpy as np
import popgrad
from matplotlib.figure import Figure
from style import BLUE, GREY, ORANGE, new_figure


def minimum_from_samples(quick: bool) -> Figure:
    """Descent on n samples from the spurious minimum at k = 8. It survives if the population leads its end back."""
    population, method = popgrad.Landscape(np.eye(8)), popgrad.TrustRegion()
    minimum = popgrad.descend(population, np.diag([1.0] * 7 + [-1]))
    sizes, seeds = (np.array([100, 400]), range(2)) if quick else (25 * 2 ** np.arange(11), range(60))
    distances = np.full((len(sizes), len(seeds)), np.nan)
    for row, n in enumerate(sizes):
        for seed in seeds:
            end = popgrad.descend(popgrad.sampled(population, n, seed=seed), minimum.point, method=method)
            back = popgrad.descend(population, end.point, method=method)
            if end.loss > 1e-12 and np.allclose(back.point, minimum.point, atol=1e-6):
                distances[row, seed] = np.linalg.norm(end.point - minimum.point)
    figure = new_figure(3.2)
    left, right = figure.subplots(1, 2, sharex=True)
    left.semilogx(sizes, 100 * np.isfinite(distances).mean(1), "o-", color=BLUE)
    left.set(xlabel="samples", ylabel="sets in which it survives, %", ylim=(-3, 103))
    right.loglog(sizes, distances, ".", color=BLUE, alpha=0.25)
    right.loglog(sizes, 9 / np.sqrt(sizes), "--", color=GREY, label=r"$9/\sqrt{n}$")
    right.set(xlabel="samples", ylabel="distance from the population's")
    right.legend()
    return figure


def double_descent(quick: bool) -> Figure:
    """Top weights on random ReLU features, fitted to 100 noisy samples of three teachers. Medians of 15 draws."""
    d, n = 10, 100
    teacher, trained = popgrad.Network(np.eye(d, 3)), popgrad.Trained(weights=False, top=True)
    widths = [10, 30] if quick else [5, 10, 20, 35, 50, 65, 80, 90, 95, 100, 105, 110, 125, 150, 200, 280, 400]
    losses = np.empty((1 if quick else 15, len(widths), 2, 2))
    for seed, draw in enumerate(losses):
        features = np.random.default_rng(seed).normal(size=(d, 400)) / np.sqrt(d)
        for width, row in zip(widths, draw):
            population = popgrad.NetworkLandscape(
                teacher, trained=trained, student=popgrad.Network(features[:, :width])
            )
            sample = popgrad.sampled(population, n, label_noise=0.2, seed=seed)
            for decay, entry in zip((1e-8, 1e-2), row):
                ridge = popgrad.with_weight_decay(sample, decay)
                fit = popgrad.descend(ridge, np.zeros((1, width)), method=popgrad.TrustRegion()).point
                entry[:] = population.loss(fit), sample.loss(fit)
    medians = np.median(losses, 0)
    figure = new_figure(3.4)
    axes = figure.subplots()
    axes.axvline(n, color=GREY, linewidth=0.8)
    for column, (color, name) in enumerate([(BLUE, r"decay $10^{-8}$"), (ORANGE, "decay 0.01")]):
        axes.loglog(widths, medians[:, column, 0], "o-", color=color, markersize=4, label=f"exact test loss, {name}")
        axes.loglog(widths, medians[:, column, 1], "--", color=color, label=f"training loss, {name}")
    axes.set(xlabel="features", ylabel="loss", ylim=(1e-3, 100))
    axes.legend(loc="upper left")
    return figure
