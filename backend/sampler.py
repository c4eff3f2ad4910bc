"""A thread that samples the marks of running code. `loop_ir/marks.py` puts them in."""

import ctypes
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from . import jit

_SERVICES = "arr.own_slot", "arr.slot"
_SAMPLE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int32)
_BATCH, _PAUSE_MICROSECONDS = 32, 300


class Sampler:
    """The code that it watches needs its `imports`."""

    def __init__(self) -> None:
        text = Path(__file__).with_name("sampler.ll").read_text(encoding="utf-8")
        code = jit.object_code(text, jit.host_target(), jit.TIDY)
        self._library = jit.Library(code, [*_SERVICES, "arr.sample"], {})
        self.imports = {name: self._library.address(name) for name in _SERVICES}

    @contextmanager
    def sampling(self) -> Iterator[Counter[tuple[int, int]]]:
        """How often each pair of marks was seen. It samples natively, since a short call keeps
        the GIL.
        """
        counts, has_ended = Counter[tuple[int, int]](), Event()
        sample = _SAMPLE(self._library.address("arr.sample"))

        def watch() -> None:
            words = (ctypes.c_int64 * (2 * _BATCH))()
            while not has_ended.is_set():
                sample(words, _BATCH, _PAUSE_MICROSECONDS)
                counts.update(zip(words[::2], words[1::2], strict=True))

        thread = Thread(target=watch, name="arr-sampler")
        thread.start()
        try:
            yield counts
        finally:
            has_ended.set()
            thread.join()
