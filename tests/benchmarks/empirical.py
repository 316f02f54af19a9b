"""Times the Python package's EmpiricalLandscape beside NumPy and JAX, and prints that table of docs/speed.md."""

from collections.abc import Callable
from pathlib import Path

import peers  # pins the process, so it comes before JAX

# isort: split
import jax
import jax.numpy as jnp
import numpy as np
import popgrad
from peers import Array
from scipy.special import expit

SIZES = ((1000, 4, 8), (10_000, 20, 20), (10_000, 200, 100), (1_000_000, 20, 20))
IN_JAX: dict[str, Callable[[Array], Array]] = {"Relu": jax.nn.relu, "Tanh": jnp.tanh, "Softplus": jax.nn.softplus}
IN_NUMPY: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "Relu": lambda z: (np.maximum(z, 0), z > 0),
    "Tanh": lambda z: (value := np.tanh(z), 1 - value * value),
    "Softplus": lambda z: (np.logaddexp(0, z), expit(z)),
}
ALL = popgrad.Trained(top=True, biases=True)


def microseconds(call: Callable[..., object], *arguments: object, is_jax: bool = False) -> float:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            result = call(*arguments)
            if is_jax:
                jax.block_until_ready(result)

    return peers.best_microseconds(repeat)


def numpy_gradient(name: str, point: Array, x: Array, y: Array) -> Array:
    values, slopes = IN_NUMPY[name](x @ point[:-2] + point[-1])
    errors = (values @ point[-2] - y) / len(y)
    deltas = slopes * errors[:, None]
    return np.vstack([x.T @ deltas * point[-2], errors @ values, deltas.sum(0) * point[-2]])


def print_row(call: str, name: str, size: tuple[int, ...], own: float, *others: float) -> None:
    print(f"| `{call}` | `{name}` | {size} | {own:,.0f} | {min(others):,.0f} | {min(others) / own:.1f} |", flush=True)


def print_rows(name: str, x: Array, y: Array, point: Array, along: Array) -> None:
    def loss(point: Array, x: Array, y: Array) -> Array:
        return jnp.mean((IN_JAX[name](x @ point[:-2] + point[-1]) @ point[-2] - y) ** 2) / 2

    def product(point: Array, x: Array, y: Array) -> Array:
        return jax.jvp(lambda at: jax.grad(loss)(at, x, y), (point,), (along,))[1]

    def in_jax(function: Callable[..., Array]) -> float:
        return microseconds(jax.jit(function), *jax.device_put((point, x, y)), is_jax=True)

    size, landscape = (*x.shape, point.shape[1]), popgrad.EmpiricalLandscape(x, y, getattr(popgrad, name)(), ALL)
    np.testing.assert_allclose(landscape.gradient(point), numpy_gradient(name, point, x, y), atol=1e-11)
    by_hand = microseconds(numpy_gradient, name, point, x, y)
    print_row("gradient", name, size, microseconds(landscape.gradient, point), by_hand, in_jax(jax.grad(loss)))
    if name == "Softplus":
        print_row("hessian_times", name, size, microseconds(landscape.hessian_times, point, along), in_jax(product))
    if name == "Softplus" and x.size <= 200_000:
        print_row("hessian", name, size, microseconds(landscape.hessian, point), in_jax(jax.hessian(loss)))


def peak_megabytes() -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024e-6


def main() -> None:
    n, d, k = SIZES[-1]
    before = peak_megabytes()
    sample = popgrad.sampled(popgrad.NetworkLandscape(popgrad.Network(np.eye(d, k)), popgrad.Tanh(), ALL), n)
    sample.gradient(np.ones((d + 2, k)))
    print(f"A set of {SIZES[-1]} and its gradient take {peak_megabytes() - before:.0f} MB.\n")
    del sample

    print("| Call | activation | (n, d, K) | popgrad | peer | ratio |\n|---|---|---|--:|--:|--:|")
    random = np.random.default_rng(0)
    for n, d, k in SIZES:
        x, y = random.normal(size=(n, d)), random.normal(size=n)
        point, along = (np.asfortranarray(each) for each in random.normal(scale=d**-0.5, size=(2, d + 2, k)))
        for name in IN_JAX:
            print_rows(name, x, y, point, along)


if __name__ == "__main__":
    main()
