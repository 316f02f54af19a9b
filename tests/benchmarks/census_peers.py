"""A census of ReLU or Erf networks without biases in JAX, with `vmap` over the runs. Import `peers` first."""

import jax
import jax.numpy as jnp
import numpy as np
from peers import BURST, Array, seconds


def pulls(name: str, own: Array, own_top: Array, neurons: Array, top: Array) -> tuple[Array, Array]:
    """The derivatives in `own` and `own_top` of their overlap with Σ top σ(neurons·x)."""
    if name == "Relu":
        lengths, own_lengths = jnp.linalg.norm(neurons, axis=0), jnp.linalg.norm(own, axis=0)
        cosines = jnp.clip((neurons / lengths).T @ (own / own_lengths), -1, 1)
        along_own = (top * lengths) @ jnp.sqrt(1 - cosines * cosines) / own_lengths
        pull = ((neurons * top) @ jnp.arccos(-cosines) + own * along_own) / (2 * np.pi)
        return pull * own_top, (pull * own).sum(0)
    shrink = jax.lax.rsqrt(1 + (own * own).sum(0))
    features = neurons * jax.lax.rsqrt(1 + (neurons * neurons).sum(0))
    cosines = features.T @ (own * shrink)
    pull = (features * top) @ jax.lax.rsqrt(1 - cosines * cosines)
    pull -= own * (own * pull).sum(0) * shrink * shrink
    return 2 / np.pi * own_top * shrink * pull, 2 / np.pi * top @ jnp.arcsin(cosines)


def census(
    name: str, teacher: Array, starts: Array, trains_top: bool, step: float, max_steps: int
) -> tuple[float, int]:
    """The microseconds of a run, and how many reach a loss of 1e-3. Runs that have ended are replaced by new ones, so
    that no batch waits for its slowest; only the time inside the compiled bursts counts."""
    targets, target_top = teacher[:-2], teacher[-2]

    def residual(point: Array) -> tuple[Array, Array]:
        return jnp.hstack([point[:-1], targets]), jnp.hstack([point[-1], -target_top])

    def gradient(point: Array) -> Array:
        weights, top = pulls(name, point[:-1], point[-1], *residual(point))
        return jnp.vstack([weights, top if trains_top else jnp.zeros_like(top)])

    def burst(point: Array) -> tuple[Array, Array, Array]:
        point = jax.lax.fori_loop(0, 2 * BURST, lambda _, p: p - step * gradient(p), point)
        neurons, top = residual(point)
        return point, top @ pulls(name, neurons, top, neurons, top)[1] / 2, abs(gradient(point)).max()

    width = 16
    advance = jax.jit(jax.vmap(burst))
    points, waiting = starts[:width, :-1].copy(), list(starts[width:, :-1])
    steps, is_running = np.zeros(width, int), np.ones(width, bool)
    advance(points)[0].block_until_ready()
    total, reached, results = 0.0, 0, list[Array]()
    while is_running.any():
        # The last batches are charged only for the runs that are left in them.
        total += seconds(lambda: results.extend(jax.block_until_ready(advance(points)))) * is_running.mean()  # noqa: B023
        slopes, losses, points = (np.array(results.pop()) for _ in range(3))
        steps += 2 * BURST
        for lane in np.flatnonzero(is_running & ((losses < 1e-3) | (slopes < 1e-10) | (steps >= max_steps))):
            reached += int(losses[lane] < 1e-3)
            is_running[lane], steps[lane] = bool(waiting), 0
            if waiting:
                points[lane] = waiting.pop()
    return 1e6 * total / len(starts), reached
