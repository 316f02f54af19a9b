"""Online SGD in NumPy and JAX, and its limit for erf in SciPy. Import `peers` first."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from peers import Array, best_microseconds, seconds
from scipy import integrate, special

RUNS = 16


@dataclass
class Experiment:
    activation: str  # Erf or Relu
    students: Array
    teachers: Array
    rate: float
    label_noise: float

    def step(self, xp: ModuleType, erf: Callable[[Array], Array], runs: Array, draws: Array) -> Array:
        """`runs` has a row for each student of each run. A row of `draws` is a run's input and then its label noise."""
        inputs = draws[:, :-1]
        z, targets = (runs @ inputs[:, :, None])[:, :, 0], inputs @ self.teachers
        if self.activation == "Erf":
            errors = erf(z * 0.5**0.5).sum(1) - erf(targets * 0.5**0.5).sum(1)
            slopes = (2 / np.pi) ** 0.5 * xp.exp(-0.5 * z * z)
        else:
            errors, slopes = xp.maximum(z, 0).sum(1) - xp.maximum(targets, 0).sum(1), z > 0
        moves = self.rate / len(self.teachers) * (errors - self.label_noise * draws[:, -1])[:, None] * slopes
        return runs - moves[:, :, None] * inputs[:, None, :]

    def step_microseconds(self) -> tuple[float, float]:
        """NumPy's time and JAX's for one step of one run, when 16 runs step together."""
        start, shape = np.stack([self.students.T] * RUNS), (RUNS, len(self.teachers) + 1)
        random, key = np.random.default_rng(0), jax.random.key(0)

        def in_numpy(steps: int) -> None:
            runs = start
            for _ in range(steps):
                runs = self.step(np, special.erf, runs, random.standard_normal(shape))

        def jax_step(number: int, runs: Array) -> Array:
            draws = jax.random.normal(jax.random.fold_in(key, number), shape)
            return self.step(jnp, jax.scipy.special.erf, runs, draws)

        loop = jax.jit(lambda steps, runs: jax.lax.fori_loop(0, steps, jax_step, runs))
        in_jax = best_microseconds(lambda steps: loop(steps, start).block_until_ready())
        return best_microseconds(in_numpy) / RUNS, in_jax / RUNS

    def erf_limit(self, times: Array) -> tuple[float, Array]:
        """The microseconds of DOP853 at popgrad's default tolerance, and the last Q. The state is the Gram matrix."""
        k = self.students.shape[1]
        neurons = np.hstack([self.students, self.teachers])
        size = neurons.shape[1]
        signs = np.where(np.arange(size) < k, 1.0, -1.0)
        first, second = np.tril_indices(k)
        rows, columns = np.tril_indices(size)
        shares = 2 / np.pi * signs[rows] * signs[columns] * np.where(rows == columns, 1, 2)

        def observed(given: Array, variances: Array) -> Array:
            return given / np.sqrt(variances)[:, None]

        def velocity(_time: float, state: Array) -> Array:
            gram = state.reshape(size, size)
            variances = 1 + gram.diagonal()
            determinants = variances[:k, None] * variances - gram[:k] ** 2
            slopes = 2 / np.pi / np.sqrt(determinants)
            pulls = (slopes * signs) @ gram - ((slopes * gram[:k]) @ signs / variances[:k])[:, None] * gram[:k]
            # The factors σ′(zᵢ) σ′(z_k) take f fᵀ + g gᵀ off the covariance.
            f = observed(gram[first], variances[first])
            shared = gram[first, second] / np.sqrt(variances[first])
            g = observed(gram[second] - shared[:, None] * f, variances[second] - shared * shared)
            shrinks = 1 / np.sqrt(variances - f * f - g * g)
            tilted = gram[rows, columns] - f[:, rows] * f[:, columns] - g[:, rows] * g[:, columns]
            squares = np.arcsin(tilted * shrinks[:, rows] * shrinks[:, columns]) @ shares + self.label_noise**2
            change = np.zeros((size, size))
            change[first, second] = change[second, first] = self.rate**2 * slopes[first, second] * squares
            change[:k] -= self.rate * pulls
            change[:, :k] -= self.rate * pulls.T
            return change.ravel()

        ends = []

        def solve() -> None:
            start = (neurons.T @ neurons).ravel()
            path = integrate.solve_ivp(velocity, (0, times[-1]), start, "DOP853", times, rtol=1e-9, atol=1e-11)
            ends.append(path.y[:, -1].reshape(size, size)[:k, :k])

        return 1e6 * min(seconds(solve) for _ in range(2)), ends[-1]
