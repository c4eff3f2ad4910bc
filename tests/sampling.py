"""What `make test` leaves to `make full`: slow tests, and most rows of long tables."""

import os

import pytest

IS_FULL = bool(os.environ.get("ARR_TEST_FULL"))

full = pytest.mark.skipif(not IS_FULL, reason="it is slow: run `make full`")


def sampled(cases, one_in):
    return list(cases)[:: 1 if IS_FULL else one_in]
