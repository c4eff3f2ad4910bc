from dataclasses import replace

import pytest

import arrlang
from arrlang.backend import jit


@pytest.fixture(params=[None, 32])
def any_width(request, monkeypatch):
    host = jit.host_target()
    target = replace(host, vector_bytes=min(host.vector_bytes, request.param or 64))
    monkeypatch.setattr(jit, "host_target", lambda: target)


@pytest.fixture
def threads():
    before = arrlang.get_threads()
    yield arrlang.set_threads
    arrlang.set_threads(before)
