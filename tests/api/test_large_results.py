"""A large result lies in the arena's warm memory, and is still an ordinary NumPy array."""

import pickle

import numpy as np
from numpy._core.multiarray import get_handler_name

import arrlang

LENGTH = 1 << 20


def test_it_takes_the_memory_of_one_that_has_gone_and_of_no_other():
    count = arrlang.function(r"\k -> map (+ k) (iota 1234567)")
    kept, dropped = count(1), count(2)
    address = dropped.ctypes.data
    del dropped
    third = count(3)
    assert third.ctypes.data == address
    np.testing.assert_array_equal(kept + 2, third)


def test_it_owns_its_data_and_can_be_resized_and_pickled():
    xs = np.arange(LENGTH)
    ys = arrlang.function("map (* 2)")(xs)
    assert ys.flags.owndata and ys.base is None
    assert (get_handler_name(ys), get_handler_name()) == ("arrlang", "default_allocator")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ys)), 2 * xs)
    ys.resize(3 * LENGTH, refcheck=False)
    np.testing.assert_array_equal(ys, np.pad(2 * xs, (0, 2 * LENGTH)))
    ys.resize(5, refcheck=False)
    assert ys.tolist() == [0, 2, 4, 6, 8]
