"""Times TrustRegion beside SciPy's methods on jitted JAX derivatives, and prints that table of docs/speed.md.

It needs the Python package, SciPy and JAX.
"""

import contextlib
import itertools
import time
from collections.abc import Callable
from typing import Any

import peers  # noqa: F401 (it pins the process, so it comes before JAX)

# isort: split
import jax
import jax.numpy as jnp
import numpy as np
import popgrad
import series_peers
from peers import Array
from scipy.optimize import minimize

D = K = 20
STARTS = 3
GOAL = 1e-10
PATIENCE = 10  # seconds

# Each of SciPy's methods, with its second derivative and with options that keep it from stopping early.
METHODS: dict[str, tuple[str | None, dict[str, float]]] = {
    "trust-ncg": ("hessp", {"gtol": GOAL}),
    "trust-krylov": ("hessp", {"gtol": GOAL}),
    "trust-exact": ("hess", {"gtol": GOAL}),
    "Newton-CG": ("hessp", {"xtol": 0}),
    "L-BFGS-B": (None, {"gtol": 0, "ftol": 0, "maxfun": 1e9, "maxcor": 30}),
    "BFGS": (None, {"gtol": 0}),
}


class Finished(Exception):
    """Ends a run of SciPy."""


def erf_loss(teacher: Array) -> series_peers.Loss:
    def overlap(first: Array, second: Array) -> Array:
        left, right = (each[:-1] / jnp.sqrt(1 + (each[:-1] ** 2).sum(axis=0)) for each in (first, second))
        return first[-1] @ jnp.arcsin(left.T @ right) @ second[-1] / np.pi

    return lambda point: overlap(point, point) - 2 * overlap(point, teacher)


def softplus_loss(teacher: Array) -> series_peers.Loss:
    """With so many terms the gradient has ten digits."""
    loss = series_peers.network_loss("Softplus", np.vstack([teacher, np.zeros(K)]), 32)
    return lambda point: loss(jnp.vstack([point, jnp.zeros(K)]))


class Peer:
    """Compiled before any clock starts."""

    def __init__(self, loss: series_peers.Loss, like: Array) -> None:
        def flat(x: Array) -> Array:
            return loss(x.reshape(like.shape))

        self.first = jax.jit(jax.value_and_grad(flat))
        hessian = jax.jit(jax.hessian(flat))
        product = jax.jit(lambda x, v: jax.jvp(jax.grad(flat), (x,), (v,))[1])
        self.second: dict[str, Callable[..., Array]] = {
            "hess": lambda x: np.array(hessian(x)),
            "hessp": lambda x, v: np.array(product(x, v)),
        }
        x = like.ravel()
        jax.block_until_ready([self.first(x), hessian(x), product(x, x)])

    def run(self, method: str, start: Array, patience: float) -> tuple[float, float]:
        """The seconds until the least gradient that it saw, and that gradient's norm."""
        begun = time.perf_counter()
        best = (0.0, np.inf)

        def evaluate(x: Array) -> tuple[float, Array]:
            nonlocal best
            loss, gradient = map(np.array, self.first(x))
            seconds, norm = time.perf_counter() - begun, float(np.linalg.norm(gradient))
            if seconds > patience:
                best = (np.inf, norm)
            elif norm < best[1]:
                best = (seconds, norm)
            if seconds > patience or norm <= GOAL:
                raise Finished
            return float(loss), gradient

        derivative, options = METHODS[method]
        second: Any = {derivative: self.second[derivative]} if derivative else {}
        with contextlib.suppress(Finished), np.errstate(invalid="ignore"):
            minimize(evaluate, start.ravel(), jac=True, method=method, options={"maxiter": 10**6, **options}, **second)
        return best

    def best(self, start: Array) -> tuple[float, str]:
        """A method that rounding stops short of the goal counts as done, if it came within a factor of 1000."""
        found = (float(PATIENCE), "none")
        for method in METHODS:
            seconds, norm = self.run(method, start, found[0])
            if norm <= 1000 * GOAL and seconds < found[0]:
                found = (seconds, method)
        return found


def main() -> None:
    print("| activation | teacher | popgrad | SciPy | its best method | ratio | range |")
    print("|---|---|--:|--:|---|--:|--:|")
    activations = (popgrad.Erf(), erf_loss), (popgrad.Softplus(), softplus_loss)
    teachers = {"orthonormal": np.eye(D, K), "random": np.random.default_rng(99).normal(scale=D**-0.5, size=(D, K))}
    for (activation, loss), (name, weights) in itertools.product(activations, teachers.items()):
        teacher = np.vstack([weights, np.ones(K)])
        landscape = popgrad.NetworkLandscape(popgrad.Network(weights), activation, popgrad.Trained(top=True))
        peer = Peer(loss(teacher), teacher)
        rows = []
        for seed in range(STARTS):
            start = np.random.default_rng(seed).normal(scale=D**-0.5, size=teacher.shape)
            np.testing.assert_allclose(peer.first(start.ravel())[1], landscape.gradient(start).ravel(), atol=1e-7)
            begun = time.perf_counter()
            run = popgrad.descend(landscape, start, method=popgrad.TrustRegion(), gradient_tolerance=GOAL / 100)
            ours = time.perf_counter() - begun
            if run.gradient_norm > GOAL:
                raise RuntimeError(f"popgrad missed the goal: {run}")
            theirs, method = peer.best(start)
            rows.append((theirs / ours, ours, theirs, method))
        rows.sort()
        ratio, ours, theirs, method = rows[STARTS // 2]
        cells = type(activation).__name__, name, f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", method, f"{ratio:.0f}"
        print("|", " | ".join(cells), f"| {rows[0][0]:.0f} to {rows[-1][0]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
