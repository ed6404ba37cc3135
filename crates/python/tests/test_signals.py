import _thread
import threading

import numpy as np
import pytest

import zerogap
from problems import slow
from zerogap.svm import SVC

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(200_000, 10)), RANDOM.integers(2, size=200_000)


@pytest.mark.parametrize(
    "work",
    [
        lambda problem: problem.solve(),
        lambda problem: zerogap.solve_batch([problem] * 3),
        lambda problem: zerogap.Solver(problem).solve(),
        lambda _: SVC(gamma=1.0).fit(*NOISE),
    ],
)
def test_ctrl_c_stops_work_that_would_take_minutes(work):
    """The timer's thread can run only if the GIL is released."""
    problem, timer = zerogap.Problem(**slow()), threading.Timer(0.2, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work(problem)
    timer.join()
