"""Forks, exits, memory and the processors that a scheduler grants. Each test is a process of its own."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import math, multiprocessing, os, threading, time
import numpy as np
from popgrad import *

class Sine:
    value, derivative, second_derivative = math.sin, math.cos, staticmethod(lambda z: -math.sin(z))
"""


def run(program: str, **variables: str) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"} | variables
    command = [sys.executable, "-c", PRELUDE + program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork")
def test_a_forked_worker_computes_after_a_threaded_call() -> None:
    program = """
W, V = np.random.default_rng(0).normal(size=(2, 50, 300))
def work(): return gradient(W, V)
before = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(np.array_equal(pool.apply_async(work).get(120), before), np.array_equal(work(), before))"""
    assert run(program) == "True True"


@pytest.mark.parametrize(
    "call",
    [
        "hessian(np.eye(4) + 0.1, np.eye(4))",
        "loss(Network([1, 0]), Network([0.6, 0.8]), Sine())",
        "descend(Landscape([1]), [2], max_steps=2, progress=lambda done, total: time.sleep(0.001))",
        "census(Landscape([1]), runs=10**9, threads=3, start=lambda run, generator: [1.5])",
    ],
)
def test_python_exits_while_a_daemon_thread_computes(call: str) -> None:
    # The slow destructor keeps the interpreter in its exit until the thread has asked for the GIL.
    program = f"""
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.2)
multiprocessing.slow = Slow()
def work():
    while True: {call}
thread = threading.Thread(target=work, daemon=True)
thread.start()
time.sleep(0.2)
print(thread.is_alive())"""
    assert run(program) == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs sched_setaffinity")
def test_a_census_starts_no_more_threads_than_it_has_processors() -> None:
    program = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
threads = set()
def start(run, generator):
    threads.add(threading.get_ident())
    time.sleep(0.002)
    return [1.5]
census(Landscape([1]), runs=100, start=start)
print(len(threads))"""
    assert run(program) == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs sched_getaffinity")
def test_a_census_has_all_its_processors_where_openmp_binds_threads() -> None:
    program = """
used = set()
def start(run, generator):
    used.update(os.sched_getaffinity(0))
    time.sleep(0.002)
    return [1.5]
for _ in range(2):
    used.clear()
    census(Landscape([1]), runs=100, start=start)
print(sorted(used))"""
    assert run(program, OMP_PROC_BIND="true") == str(sorted(os.sched_getaffinity(0)))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "call",
    [
        "wide.loss(W), wide.gradient(W), wide.hessian_times(W, W)",
        "Landscape(V).hessian_times(W, W)",
        "sgd(Landscape([1, 0]), [1, 1], [10**7], step=1e-9, dimension=10**9)",
    ],
)
def test_memory_grows_neither_with_the_pairs_nor_with_the_steps_and_dimension_of_sgd(call: str) -> None:
    # One number for each student and teacher would take 72 MB, and one for each step 80 MB.
    program = f"""
def peak_kilobytes(): return next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
W, V = np.random.default_rng(0).normal(size=(2, 16, 3000)) / 8
wide = NetworkLandscape(Network(V, biases=np.ones(3000)), Gelu())
before = peak_kilobytes()
{call}
print(peak_kilobytes() - before)"""
    assert int(run(program)) < 40_000
