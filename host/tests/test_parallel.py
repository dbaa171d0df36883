import threading

import pytest

from facehil.util.parallel import in_background, map_in_threads


def test_results_keep_their_order_and_only_so_many_are_made_ahead():
    taken = []
    results = map_in_threads(lambda number: -number, (taken.append(n) or n for n in range(1000)), ahead=50)
    assert next(results) == 0
    assert len(taken) == 51
    assert list(results) == list(range(-1, -1000, -1))


def test_work_goes_on_during_the_block():
    both_here = threading.Barrier(2)
    with in_background(lambda: both_here.wait(60)) as future:
        own_place = both_here.wait(60)
    assert {own_place, future.result()} == {0, 1}


def test_an_error_of_the_work_outranks_the_blocks():
    with pytest.raises(ZeroDivisionError), in_background(lambda: 1 / 0):
        raise TimeoutError
