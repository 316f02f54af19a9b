"""Draws the manual's pictures from the library's results. `examples/run figures` sets it up and runs it."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import popgrad
from branches import specialisation, turning_teacher
from data import staircase, xor_clusters
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import CenteredNorm, SymLogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray
from online_sgd import sgd_forgetting, sgd_largest_rate, sgd_plateau, sgd_power_law, sgd_spare_students
from PIL import Image
from style import BLUE, GREY, ORANGE, new_figure
from training import escape_on_the_sphere, graph_of_minima, grow_by_splits, shared_filter
from training_sets import double_descent, minimum_from_samples

Array = NDArray[np.float64]

SPEED_PAGE = Path(__file__).resolve().parents[2] / "docs" / "speed.md"
STYLE: Any = {"font.size": 11, "axes.titlesize": 11, "legend.frameon": False, "figure.dpi": 110}

# Percent of 1000 runs that ended at a loss of 1e-3 or more, by the number of extra students and then by k.
# From Safran and Shamir, "Spurious local minima are common in two-layer ReLU neural networks", ICML 2018.
PUBLISHED = {
    0: dict(enumerate([0.3, 5.5, 12.6, 21.8, 34.6, 45.5, 58.5, 73.0, 73.6, 80.3, 85.1, 89.7, 90.0, 93.4, 94.9], 6)),
    1: dict(enumerate([0.3, 1.5, 5.5, 10.2, 18.0, 23.3, 36.9, 49.1], 12)),
}


def sampled_gradient(students: Array, teachers: Array, inputs: Array) -> Array:
    return popgrad.multilayer_gradient([students], [teachers], inputs).gradients[0]


def formula_against_sampling(quick: bool) -> Figure:
    """The exact gradient beside the mean over N inputs, which are Gaussian or else uniform with variance 1."""
    d, width = 20, 5
    rng = np.random.default_rng(0)
    students, teachers = rng.normal(size=(2, d, width)) / np.sqrt(d)
    exact = popgrad.gradient(students, teachers)
    figure = new_figure(3.6)
    entries, errors = figure.subplots(1, 2)

    sampled = sampled_gradient(students, teachers, rng.normal(size=(d, 2000)))
    entries.axline((0, 0), slope=1, color=GREY, linewidth=1)
    entries.plot(exact.ravel(), sampled.ravel(), ".", color=BLUE)
    entries.set(title=f"Entries of the gradient, d = {d}, K = {width}", xlabel="formula", ylabel="mean of 2000 samples")

    counts = np.geomspace(100, 1e3 if quick else 1e6, 9).astype(int)
    distributions: dict[tuple[str, str], Callable[[int], Array]] = {
        ("Gaussian inputs", BLUE): lambda count: rng.normal(size=(d, count)),
        ("uniform inputs", ORANGE): lambda count: rng.uniform(-(3**0.5), 3**0.5, size=(d, count)),
    }
    for (label, color), draw in distributions.items():
        distances = [np.linalg.norm(sampled_gradient(students, teachers, draw(count)) - exact) for count in counts]
        errors.loglog(counts, np.array(distances) / np.linalg.norm(exact), "o-", color=color, label=label)
    errors.loglog(counts, 3 / np.sqrt(counts), "--", color=GREY, label=r"$\propto 1/\sqrt{N}$")
    errors.set(title="Distance from the formula", xlabel="samples $N$", ylabel="relative error")
    errors.legend()
    return figure


def l12_maps(quick: bool) -> Figure:
    """L₁₂ for two students at an angle θ, over the teacher's direction: on a hemisphere, and in their plane."""
    count = 12 if quick else 240
    colors = {"cmap": "RdBu_r", "norm": SymLogNorm(0.01, vmin=-3, vmax=3)}
    figure = new_figure(3.8)
    *discs, plane = figure.subplots(1, 3)
    around = np.linspace(0, 2 * np.pi, 2 * count)
    tilt, phi = np.meshgrid(np.linspace(0, np.pi / 2, count // 3), around)
    teachers = np.stack([np.sin(tilt) * np.cos(phi), np.sin(tilt) * np.sin(phi), np.cos(tilt)], axis=-1)
    for axes, eighths in zip(discs, (3, 7)):
        theta = eighths * np.pi / 8
        students = np.array([[1, np.cos(theta)], [0, np.sin(theta)], [0, 0]])
        values = np.array([[popgrad.l_matrix(teacher, students)[0, 1] for teacher in ring] for ring in teachers])
        axes.pcolormesh(teachers[..., 0], teachers[..., 1], values, shading="gouraud", **colors)
        axes.plot(np.cos(around), np.sin(around), color="black", linewidth=0.8)
        for name, tip in zip(("$e_1$", "$e_2$"), students[:2].T):
            axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
            axes.text(*1.15 * tip, name, ha="center", va="center")
        axes.set(title=f"$e^*$ on a hemisphere,\n$\\theta = {eighths}\\pi/8$", xlabel="$e^*_x$", ylabel="$e^*_y$")
        axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), xticks=(-1, 0, 1), yticks=(-1, 0, 1), aspect=1)

    thetas = np.linspace(0.01, np.pi, count)
    values = np.array([[popgrad.planar_l(theta, phi).l12 for theta in thetas] for phi in around])
    mesh = plane.pcolormesh(thetas, around, values, **colors)
    plane.set(
        title="$e^*$ in the\nstudents' plane", xlabel=r"students' angle $\theta$", ylabel=r"teacher's angle $\phi$"
    )
    plane.set_xticks([0, np.pi / 2, np.pi], ["0", r"$\pi/2$", r"$\pi$"])
    plane.set_yticks([0, np.pi, 2 * np.pi], ["0", r"$\pi$", r"$2\pi$"])
    plane.set_box_aspect(1)
    figure.colorbar(
        mesh,
        ax=figure.axes,
        location="bottom",
        shrink=0.6,
        aspect=35,
        label="$L_{12}$",
        format="%g",
        ticks=(-1, -0.1, -0.01, 0, 0.01, 0.1, 1),
    )
    return figure


def phase_portraits(quick: bool) -> Figure:
    """The flow of Theorem 7, where each student has x on its own teacher's axis and y on the others."""
    figure = new_figure(3.5)
    grid = np.linspace(0.002, 1.1, 8 if quick else 120)
    for axes, width in zip(figure.subplots(1, 3, sharey=True), (2, 5, 10)):
        field = -np.array([[popgrad.symmetric_gradient(x, y, width) for x in grid] for y in grid])
        axes.streamplot(
            grid, grid, field[..., 0], field[..., 1], color="#aaaaaa", density=0.7, linewidth=0.7, arrowsize=0.8
        )
        path = popgrad.symmetric_flow(1e-3, 0, width, np.geomspace(1e-5, 300, 600)).points
        saddle = popgrad.symmetric_saddle(width)
        axes.plot(*path.T, color=BLUE, linewidth=2, label="flow from $(10^{-3}, 0)$")
        axes.plot(saddle, saddle, "X", color=ORANGE, markersize=9, label="saddle")
        axes.plot(1, 0, "o", color="black", label="teacher")
        axes.set(title=f"K = {width}", xlabel="$x$", xlim=(-0.04, 1.1), ylim=(-0.04, 1.1))
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    figure.axes[0].set_ylabel("$y$")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def spurious_share(quick: bool) -> Figure:
    """Safran and Shamir's experiment: the identity teacher, starts from N(0, 1/k), and steps of 0.1."""
    runs = 2 if quick else 1000
    figure = new_figure(3.8)
    axes = figure.subplots()
    for (extra, published), color, label in zip(PUBLISHED.items(), (BLUE, ORANGE), ("k students", "k + 1 students")):
        shares = []
        for k in published:
            found = popgrad.census(
                popgrad.Landscape(np.eye(k)), students=k + extra, runs=runs, seed=1, loss_target=1e-3
            )
            share = found.share(found.spurious)
            shares.append([share.lower, share.estimate, share.upper])
        lower, estimate, upper = 100 * np.array(shares).T
        widths = list(published)
        axes.fill_between(widths, lower, upper, color=color, alpha=0.2, linewidth=0)
        axes.plot(widths, estimate, color=color, label=f"popgrad, {label}")
        axes.plot(
            widths, list(published.values()), "o", color=color, fillstyle="none", label=f"Safran and Shamir, {label}"
        )
    axes.set(title=f"Gradient descent from {runs} random starts, with 95% intervals")
    axes.set(xlabel="teacher's width k", ylabel="runs that get stuck (%)", xticks=range(6, 21, 2), ylim=(-2, 100))
    axes.grid(color="#eeeeee")
    axes.legend(loc="upper left")
    return figure


def spurious_minimum(quick: bool) -> Figure:
    """Example 1 of Safran and Shamir, certified, with the distinct eigenvalues of its Hessian."""
    proof = popgrad.certify(popgrad.BlockPoint([5, 1], [[0.986704, 0.224516], [0.308011, -0.601512]], [-0.050413, 0]))
    students = popgrad.to_dense(proof.center)
    figure = new_figure(3.6)
    weights, spectrum = figure.subplots(1, 2, width_ratios=(1, 1.1))
    weights.imshow(students, cmap="RdBu_r", norm=CenteredNorm())
    for (row, column), value in np.ndenumerate(students):
        text = f"{value:.2f}".replace("-", "\N{MINUS SIGN}")
        weights.text(column, row, text, ha="center", va="center", size=8, color="w" if abs(value) > 0.55 else "k")
    verdict = proof.verdict.name.replace("_", " ").capitalize()
    weights.set(title=f"{verdict}, k = 6, loss {proof.loss.midpoint:.4f}", xlabel="student", ylabel="coordinate")

    eigenvalues = popgrad.spectrum(proof.center)
    values, counts = [each.value for each in eigenvalues], [each.multiplicity for each in eigenvalues]
    spectrum.vlines(values, 0, counts, color=BLUE)
    spectrum.plot(values, counts, "o", color=BLUE)
    spectrum.annotate(f"{values[0]:.4f}", (values[0], counts[0]), (0, 7), textcoords="offset points", ha="center")
    spectrum.set(title=f"Its Hessian's {sum(counts)} eigenvalues", xlabel="eigenvalue", ylabel="multiplicity")
    spectrum.set(xscale="log", xlim=(values[0] / 2, 2 * values[-1]), ylim=(0, max(counts) + 1))
    return figure


def scaling_law(quick: bool) -> Figure:
    """The training of examples/scaling_law.cpp, with each teacher's part of the loss."""
    d, teachers, students, steps = 192, 64, 128, 20 if quick else 4096
    targets = 1 / np.arange(1, teachers + 1)
    he4 = popgrad.Hermite([0, 0, 0, 0, 24**-0.5])
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(d, teachers), targets), he4, popgrad.Trained(top=True))
    point = np.asfortranarray(np.random.default_rng(0).normal(size=(d + 1, students)))
    weights, top = point[:d], point[d]
    top[:] = 1e-4
    losses, parts = [], []
    for _ in range(steps):
        weights /= np.linalg.norm(weights, axis=0)
        losses.append(landscape.loss(point))
        parts.append((targets - np.square(weights[:teachers] ** 2) @ top) ** 2 / 2)
        gradient = landscape.gradient(point)
        weights -= 0.3 / top * (gradient[:d] - weights * (weights * gradient[:d]).sum(axis=0))
        top *= np.exp(-gradient[d])

    figure = new_figure(3.8)
    axes = figure.subplots()
    times = np.arange(1, steps + 1)
    axes.loglog(times, parts, color="#bbbbbb", linewidth=0.7)[0].set_label("each teacher's part")
    axes.loglog(times, losses, color=BLUE, linewidth=2, label="loss")
    axes.loglog([60, 2000], [30 / 60, 30 / 2000], "--", color=ORANGE, label=r"$\propto 1/t$")
    axes.set(title=f"{students} He$_4$ students on {teachers} orthonormal teachers with top weights $1/p$")
    axes.set(xlabel="step $t$", ylabel="loss", xlim=(8, steps), ylim=(6e-5, 1.5))
    axes.legend(loc="upper right")
    return figure


def speed_table() -> list[dict[str, str]]:
    """The rows of the speed page's first table whose first column is (d, K)."""
    lines = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in SPEED_PAGE.read_text("utf-8").splitlines()
    ]
    head = next(number for number, cells in enumerate(lines) if cells[:1] == ["(d, K)"] and "JAX" in cells)
    end = [*lines, []].index([], head)
    return [dict(zip(lines[head], cells)) for cells in lines[head + 2 : end]]


def speed(quick: bool) -> Figure:
    """The times of docs/speed.md, as ratios."""
    rows = speed_table()
    times = {
        name: np.array([float(row[name].replace(",", "")) for row in rows]) for name in ("popgrad", "NumPy", "JAX")
    }
    figure = new_figure(3.4)
    axes = figure.subplots()
    for name, color, shift in (("NumPy", BLUE, -0.2), ("JAX", ORANGE, 0.2)):
        ratios = times[name] / times["popgrad"]
        bars = axes.bar(np.arange(len(rows)) + shift, ratios - 1, 0.38, bottom=1, color=color, label=f"against {name}")
        axes.bar_label(bars, [f"{ratio:.1f}" if ratio < 20 else f"{ratio:.0f}" for ratio in ratios], size=10)
    axes.set_xticks(range(len(rows)), [row["(d, K)"] for row in rows], size=10)
    axes.set(title="One gradient, in doubles on one core", xlabel="dimension and width (d, K)", ylabel="times faster")
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.1)
    axes.legend()
    return figure


PICTURES = {
    picture.__name__: picture
    for picture in (
        formula_against_sampling,
        l12_maps,
        phase_portraits,
        sgd_plateau,
        sgd_spare_students,
        sgd_largest_rate,
        sgd_forgetting,
        sgd_power_law,
        spurious_share,
        spurious_minimum,
        scaling_law,
        xor_clusters,
        staircase,
        escape_on_the_sphere,
        shared_filter,
        grow_by_splits,
        graph_of_minima,
        minimum_from_samples,
        double_descent,
        turning_teacher,
        specialisation,
        speed,
    )
}


def save(figure: Figure, path: Path) -> None:
    """A palette makes the file a third of the size."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the PNG files go")
    parser.add_argument("--only", nargs="+", choices=PICTURES, default=list(PICTURES), help="draw just these")
    parser.add_argument("--quick", action="store_true", help="use coarse grids and few runs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    matplotlib.rcParams.update(STYLE)
    for name in arguments.only:
        path = arguments.folder / f"{name}.png"
        save(PICTURES[name](arguments.quick), path)
        print(path, flush=True)


if __name__ == "__main__":
    main()
