"""Microseconds of one step of online SGD under the variances k^(−3/2), beside NumPy with 16 runs at once."""

import time
import timeit

import numpy as np
import popgrad

d, width, runs, steps, step = 1000, 4, 16, 1000, 0.05
generator, deviations = np.random.default_rng(0), np.arange(1.0, d + 1) ** -0.75
students, teachers = generator.normal(size=(2, d, width)) / 2
landscape = popgrad.NetworkLandscape(popgrad.Network(teachers), inputs=popgrad.GaussianInputs(variances=deviations**2))


def with_numpy() -> None:
    weights = np.tile(students.T, (runs, 1, 1))
    for _ in range(steps):
        x = generator.standard_normal((runs, 1, d)) * deviations
        z = weights @ x.transpose(0, 2, 1)
        error = np.maximum(z, 0).sum(1, keepdims=True) - np.maximum(x @ teachers, 0).sum(2, keepdims=True)
        weights -= step * error * (z > 0) * x


def with_popgrad() -> None:
    popgrad.sgd(landscape, students, [steps], step=step, runs=runs, threads=1)


for job in (with_popgrad, with_numpy):
    seconds = min(timeit.repeat(job, timer=time.process_time, number=1, repeat=5))
    print(f"{job.__name__}: {seconds / steps / runs * 1e6:.1f} µs")
