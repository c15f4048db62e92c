"""Work that runs side by side."""

import threading
import time

import pytest

from srcpatch.process import side_by_side


def test_results_keep_the_order_of_their_items():
    assert side_by_side(str, range(200)) == [str(it) for it in range(200)]


def test_eight_that_wait_do_so_together():
    together = threading.Barrier(8, timeout=30)
    assert sorted(side_by_side(lambda _: together.wait(), range(8))) == [*range(8)]


def test_those_that_compute_for_long_hold_no_other_back():
    started = []

    def spin(item):
        started.append(item)
        return any(len(started) == 4 for _ in range(10**8))

    assert all(side_by_side(spin, range(4)))


def test_after_a_failure_nothing_new_starts_and_what_runs_is_finished():
    failed, finished = threading.Event(), []

    def work(item):
        if item == 1:
            failed.set()
            raise ValueError(item)
        failed.wait(30)
        time.sleep(0.01)  # or hundreds could end before the failing thread gets its next turn
        finished.append(item)

    with pytest.raises(ValueError, match="1"):
        side_by_side(work, range(1000))
    assert 0 in finished
    assert len(finished) < 100
