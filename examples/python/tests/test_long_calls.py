"""Progress, Ctrl-C and the GIL. Each call here would run far too long if nothing stopped it."""

import functools
import io
import itertools
import math
import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import popgrad
import pytest
from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

# Two students on one teacher converge like a power of the time, so they never arrive.
SLOW = popgrad.Landscape([1, 0])
START = [[0.5, 0.5], [0.1, -0.1]]
ENDLESS: dict[str, Callable[..., Any]] = {
    "descend": lambda **options: popgrad.descend(SLOW, START, step=1e-9, max_steps=10**18, **options),
    "flow": lambda **options: popgrad.flow(
        popgrad.Landscape(np.eye(80)), np.tri(80, 90) + 0.1, [1e15], max_steps=10**18, **options
    ),
    "sgd": lambda **options: popgrad.sgd(SLOW, START, [10**15], step=1e-3, runs=16, threads=2, **options),
    "sgd_limit": lambda **options: popgrad.sgd_limit(
        popgrad.Landscape(np.eye(12)), np.tri(12) + 0.1, [1e9], rate=0.01, **options
    ),
    "follow": lambda **options: popgrad.follow(
        lambda size: popgrad.Landscape([size, 0]), [1, 0], 1, 2, longest_step=1e-5, max_steps=10**18, **options
    ),
    "census": lambda **options: popgrad.census(popgrad.Landscape(np.eye(3)), runs=10**15, threads=2, **options),
}


@pytest.mark.parametrize("call", ENDLESS)
def test_a_callback_stops_a_call_by_returning_false(call: str) -> None:
    reports = []

    def progress(done: float, total: float) -> bool | None:
        reports.append(done)
        return None if len(reports) < 2 else False

    assert ENDLESS[call](progress=progress).status == popgrad.Status.stopped
    assert 2 <= len(reports) <= 3 and reports == sorted(reports)


@pytest.mark.parametrize("call", ENDLESS)
def test_an_exception_in_a_callback_reaches_the_caller(call: str) -> None:
    with pytest.raises(ZeroDivisionError):
        ENDLESS[call](progress=lambda done, total: done / 0)


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_call_that_has_no_callback(call: str) -> None:
    interrupt(ENDLESS[call])


def test_ctrl_c_abandons_the_runs_of_a_census() -> None:
    interrupt(lambda: popgrad.census(SLOW, runs=4, threads=2, step=1e-9, max_steps=10**18, shortcuts=False))


def test_ctrl_c_stops_the_reading_of_many_steps() -> None:
    # Reading holds the GIL, so the signal must come from the system.
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    steps = itertools.chain(range(10**8), ["never read"])
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        popgrad.descend(SLOW, START, record_steps=steps)
    signal.signal(signal.SIGALRM, before)
    assert next(steps, None) is not None
    with pytest.raises(ValueError, match="at most 2.29 long"):
        popgrad.sgd(SLOW, START, range(10**12), step=0.1)


def test_ctrl_c_stops_the_records_of_one_step() -> None:
    wide = np.tri(40, 400)
    interrupt(functools.partial(popgrad.descend, popgrad.Landscape(wide + 1), wide + 2, record_steps=[0] * 30_000))


def test_ctrl_c_stops_a_large_loop() -> None:
    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(3), biases=np.ones(3)), popgrad.Gelu())
    interrupt(functools.partial(landscape.gradient, np.random.default_rng(0).normal(size=(3, 50_000))))


def test_ctrl_c_stops_a_loop_over_a_python_activation() -> None:
    class Sine:
        value, derivative, second_derivative = math.sin, math.cos, staticmethod(lambda z: -math.sin(z))

    landscape = popgrad.NetworkLandscape(popgrad.Network(np.eye(3)), Sine())
    interrupt(functools.partial(landscape.gradient, np.random.default_rng(0).normal(size=(3, 20_000))))


def interrupt(call: Callable[[], object]) -> None:
    # The timer's thread needs the GIL, so this also shows that the call has released it.
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    results: list[object] = []
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            # Python also raises it after a call has run to its end, but only at the next bytecode, and these run none.
            results.extend(itertools.starmap(call, [()]))
        assert not results
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


def test_an_exception_in_a_start_on_any_thread_reaches_the_caller() -> None:
    with pytest.raises(IndexError):
        ENDLESS["census"](start=lambda run, generator: ([np.eye(3) + 0.1] * 40)[run])


def test_a_tqdm_bar_ends_full() -> None:
    screen = io.StringIO()
    with tqdm(file=screen) as bar:
        popgrad.census(popgrad.Landscape(np.eye(3)), runs=50, progress=bar)
    assert " 50/50 " in screen.getvalue()


def test_a_bar_is_told_its_length_by_reset() -> None:
    lengths = []

    class Bar(tqdm):  # type: ignore[misc, unused-ignore]
        def reset(self, total: Any = None) -> None:
            lengths.append(total)
            super().reset(total)

    with Bar(file=io.StringIO()) as bar:
        for runs in (5, 3):
            popgrad.census(popgrad.Landscape(np.eye(3)), runs=runs, progress=bar)
        assert (lengths, bar.n) == ([5, 3], 3)
