"""Prints the CPU time of gradient_noise and of a curve of sgd_limit, for the table in docs/speed.md."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import popgrad


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def cells(name: str, biases: bool, width: int, end: float) -> str:
    """Orthonormal teachers, students drawn at the dimension 100, the rate 1/K and label noise."""
    start = popgrad.weights_from_overlaps(popgrad.random_overlaps(width, np.eye(width), 100))
    teacher = popgrad.Network(start.teachers, biases=np.linspace(-0.3, 0.3, width) * biases)
    landscape = popgrad.NetworkLandscape(teacher, getattr(popgrad, name)(), popgrad.Trained(biases=biases))
    point = np.r_[start.students, np.full((int(biases), width), 0.1)]
    noise = min(seconds(partial(popgrad.gradient_noise, landscape, point)) for _ in range(3))
    times = np.geomspace(0.1, end, 21)
    before = time.process_time()
    curve = popgrad.sgd_limit(landscape, point, times, rate=1 / width, label_noise=0.1)
    if curve.status != popgrad.Status.completed:
        raise RuntimeError(f"{name} at K = {width} ended as {curve.status}")
    return f"{1e3 * noise:.2g} ms | {time.process_time() - before:.2g} s"


def main() -> None:
    for name in ("Erf", "Relu", "Gelu", "Softplus", "Silu", "Sigmoid", "Tanh"):
        for biases in (False, True) if name == "Relu" else (True,):
            row = " | ".join(cells(name, biases, width, end) for width, end in ((2, 1e6), (4, 100)))
            print(f"| `{name}`{'' if biases else ' without biases'} | {row} |", flush=True)
    print("Relu without biases at K = M = 30, to t = 10:", cells("Relu", False, 30, 10))


if __name__ == "__main__":
    main()
