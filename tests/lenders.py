"""A stand-in for PyTorch's tensor, around an array of NumPy's or one on the simulated GPU."""

import ml_dtypes
import numpy as np

from arrlang.backend.entry.dlpack import BFLOAT, tensor_in


class Tensor:
    """Its capsule leaves out its negative and conjugate bits. `move` takes an array to a GPU."""

    def __init__(self, array, neg=False, conj=False, is_versioned=False, move=lambda array: array):
        self.array, self.neg, self.conj, self.move = array, neg, conj, move
        self.is_versioned, self.is_bfloat = is_versioned, array.dtype == ml_dtypes.bfloat16
        self.memory = move(array.view("u2") if self.is_bfloat else array)

    def is_neg(self):
        return self.neg

    def is_conj(self):
        return self.conj

    def resolve_neg(self):
        return Tensor(-self.array, conj=self.conj, move=self.move)

    def resolve_conj(self):
        return Tensor(np.conj(self.array), neg=self.neg, move=self.move)

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, *, stream=None, **options):
        capsule = self.memory.__dlpack__(stream=stream, **(options if self.is_versioned else {}))
        if self.is_bfloat:
            tensor_in(capsule).code = BFLOAT
        return capsule
