"""Times networks and online SGD beside their peers, in doubles on one core, and prints those tables of docs/speed.md.

usage: networks.py FOLDER [TABLE...], where FOLDER holds the benchmark programs.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import peers  # pins the process, so it comes before JAX

# isort: split
import census_peers
import jax
import numpy as np
import series_peers
import sgd_peers
from peers import Array

SIZES = ((20, 20), (100, 50))
ACTIVATIONS = ("Relu", "Erf", "Gelu", "Tanh", "Softplus", "Hermite")
TERMS = (5, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)

Row = tuple[object, ...]


def output_of(program: Path, arguments: Row, matrices: list[Array]) -> list[str]:
    numbers = " ".join(map(repr, np.hstack(matrices).ravel("F").tolist()))
    return subprocess.check_output([str(program), *map(str, arguments)], input=numbers, text=True).split()


@dataclass
class Problem:
    """Each student lies a tenth of its norm from its teacher, as in most of a descent."""

    folder: Path
    d: int
    k: int
    norm: float = 1
    has_biases: bool = True

    def __post_init__(self) -> None:
        random = np.random.default_rng(0)
        weights = random.normal(scale=self.d**-0.5, size=(self.d, self.k))
        self.teacher = np.vstack([weights, random.choice([-1.0, 1.0], self.k), random.normal(scale=0.5, size=self.k)])
        self.student = self.teacher + random.normal(scale=0.1 * self.d**-0.5, size=self.teacher.shape)
        self.direction: Array = random.normal(size=self.teacher.shape)
        for network in (self.teacher, self.student):
            network[:-2] *= self.norm
            network[-1] *= self.has_biases

    def run(self, job: str, activation: str, trained_rows: int = 2) -> tuple[float, Array]:
        """popgrad's microseconds, and its gradient. `trained_rows` counts those after the weights."""
        arguments = job, activation, self.d, self.k, self.d + trained_rows
        time, *gradient = output_of(
            self.folder / "benchmark_networks", arguments, [self.teacher, self.student, self.direction]
        )
        return float(time), np.array(gradient, float).reshape(-1, self.k, order="F")

    def jax_gradient(self, activation: str, expected: Array) -> Callable[[Array], Array]:
        """With the fewest terms that give ten digits."""
        for terms in TERMS:
            gradient = jax.grad(series_peers.network_loss(activation, self.teacher, terms))
            if np.abs(jax.jit(gradient)(self.student) - expected).max() < 1e-10 * max(1, np.abs(expected).max() / 10):
                return gradient
        raise RuntimeError(f"popgrad and JAX disagree for {activation}")


def jax_microseconds(function: Callable[[Array], Array], point: Array) -> float:
    loop = jax.jit(lambda calls, start: jax.lax.fori_loop(0, calls, lambda _, p: p - 1e-15 * function(p), start))
    return peers.best_microseconds(lambda calls: loop(calls, point).block_until_ready())


def beside(ours: float, theirs: float) -> Row:
    return ours, theirs, f"{theirs / ours:.1f}"


def times_direction(gradient: Callable[[Array], Array], direction: Array) -> Callable[[Array], Array]:
    return lambda point: jax.jvp(gradient, (point,), (direction,))[1]


def activations(folder: Path) -> Iterator[Row]:
    yield "activation", "(d, K)", "gradient", "JAX", "ratio", "`hessian_times`", "in gradients"
    for size in SIZES:
        problem = Problem(folder, *size)
        for name in ACTIVATIONS:
            ours, expected = problem.run("gradient", name)
            theirs = jax_microseconds(problem.jax_gradient(name, expected), problem.student)
            product = problem.run("hessian_times", name)[0]
            yield name, size, *beside(ours, theirs), product, f"{product / ours:.1f}"


def products(folder: Path) -> Iterator[Row]:
    yield "activation", "(d, K)", "`hessian_times`", "JAX", "ratio"
    for size in SIZES:
        problem = Problem(folder, *size)
        plain = times_direction(series_peers.plain_gradient(problem.teacher[:-2]), problem.direction[:-2])
        yield (
            "plain",
            size,
            *beside(problem.run("hessian_times", "plain")[0], jax_microseconds(plain, problem.student[:-2])),
        )
        for name in ("Relu", "Tanh"):
            ours, expected = problem.run("hessian_times", name)
            product = times_direction(problem.jax_gradient(name, expected), problem.direction)
            yield name, size, *beside(ours, jax_microseconds(product, problem.student))


def extremes(folder: Path) -> Iterator[Row]:
    yield "(d, K)", "norm", *ACTIVATIONS, "own"
    for d, k, norm in ((20, 20, 5), (20, 20, 30), (100, 1000, 1)):
        problem = Problem(folder, d, k, norm)
        yield (d, k), norm, *(problem.run("gradient", name)[0] for name in (*ACTIVATIONS, "own"))


def hessians(folder: Path) -> Iterator[Row]:
    """The plain one takes turns with the others, whose times are multiples of its own."""
    yield "(d, K)", "plain", *ACTIVATIONS
    for size in ((20, 20), (50, 20), (10, 60)):
        problem = Problem(folder, *size)
        turns = [[problem.run("hessian", name)[0] for name in ("plain", *ACTIVATIONS)] for _ in range(2)]
        plain, *others = map(min, *turns)
        yield size, plain, *(f"{time / plain:.2f}" for time in others)


def without_biases(folder: Path) -> Iterator[Row]:
    yield "job", "(d, K)", "plain", "Relu", "Relu, both layers", "Erf", "Erf, both layers"
    models = [("plain", 0), ("Relu", 0), ("Relu", 1), ("Erf", 0), ("Erf", 1)]
    for job, size in [(job, size) for job in ("gradient", "hessian_times") for size in SIZES]:
        problem = Problem(folder, *size, has_biases=False)
        yield job, size, *(problem.run(job, *model)[0] for model in models)


def census(folder: Path) -> Iterator[Row]:
    yield "activation", "top weights", "popgrad", "JAX", "ratio", "runs that reach the teacher", "in JAX"
    k, runs, max_steps = 10, 48, 10_000
    teacher = np.vstack([np.eye(k), (-1.0) ** np.arange(k), np.zeros(k)])
    for name, step in (("Relu", 0.1), ("Erf", 0.3)):
        for trains_top in (False, True):
            starts = np.random.default_rng(0).normal(scale=k**-0.5, size=(runs, k + 2, k))
            starts[:, -2:] = teacher[-2:]
            arguments = name, k, k + trains_top, runs, step, max_steps
            ours, reached = output_of(folder / "benchmark_network_census", arguments, [teacher, *starts])
            theirs, reached_in_jax = census_peers.census(name, teacher, starts, trains_top, step, max_steps)
            yield name, "trained" if trains_top else "fixed", *beside(float(ours), theirs), reached, reached_in_jax


def online_sgd(folder: Path) -> Iterator[Row]:
    yield "activation", "(K, M)", "job", "popgrad", "peer", "ratio"
    d, rate, label_noise = 1000, 0.5, 0.03
    for name, k, m in (("Erf", 8, 4), ("Relu", 4, 4)):
        weights = np.random.default_rng(0).normal(scale=d**-0.5, size=(d, k + m))
        experiment = sgd_peers.Experiment(name, weights[:, :k], weights[:, k:], rate, label_noise)
        output = output_of(folder / "benchmark_sgd", (name, d, k, m, rate, label_noise), [weights])
        step, huge_step, curve, long_curve, *q = map(float, output)
        yield name, (k, m), "a step at d = 1000", *beside(step, min(experiment.step_microseconds()))
        yield "", "", "a step at d = 10⁹", huge_step, "", ""
        curves: Row = curve, "", ""
        if name == "Erf":
            theirs, expected = experiment.erf_limit(2000 * 0.9 ** np.arange(100, -1, -1))
            if np.abs(expected.ravel() - q).max() > 1e-6:
                raise RuntimeError("popgrad and SciPy disagree on the limit")
            curves = beside(curve, theirs)
        yield "", "", "the limit to t = 2000", *curves
        yield "", "", "the limit to t = 10⁶", long_curve, "", ""


TABLES = {
    table.__name__: table for table in (activations, products, extremes, hessians, without_biases, census, online_sgd)
}


def main(folder: Path, names: list[str]) -> None:
    for name in names or TABLES:
        for number, row in enumerate(TABLES[name](folder)):
            cells = [(f"{c:,.0f}" if c >= 100 else f"{c:.3g}") if isinstance(c, float) else str(c) for c in row]
            print(f"| {' | '.join(cells)} |", flush=True)
            if number == 0:
                print("|---|---|" + "--:|" * (len(cells) - 2))
        print()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
