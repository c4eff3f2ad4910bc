"""Long tables of slow cases, of which only `make full` runs every row."""

from floats import IS_FULL


def sampled(cases, one_in):
    return list(cases)[:: 1 if IS_FULL else one_in]
