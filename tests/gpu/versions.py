"""Makes the compiler take other versions of its kernels than the sizes would choose.

Every version must be right at every size, and so small inputs can test them all.
"""

import random
from contextlib import contextmanager
from unittest.mock import patch

from arrlang.loop_ir.gpu.host import Host


@contextmanager
def chosen_at_random(seed):
    coin = random.Random(seed)

    def choose(host, conditions, then, otherwise):
        coin.choice([then, otherwise])()

    with patch.object(Host, "choose", choose):
        yield
