import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view


def inputs():
    r = np.random.default_rng(1)
    shapes = (4, 56, 56, 64), (3, 3, 64, 64), 64
    return tuple(r.standard_normal(shape, dtype=np.float32) for shape in shapes)


def numpy(x, w, bias):
    patches = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    y = np.maximum(np.tensordot(patches, w, ((4, 5, 3), (0, 1, 2))) + bias, 0)
    n, rows, columns, channels = y.shape
    return y.reshape(n, rows // 2, 2, columns // 2, 2, channels).max((2, 4))


def pytorch(*arrays):
    x, w, bias = map(torch.from_numpy, arrays)
    y = torch.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), bias, padding=1)
    return torch.max_pool2d(y.relu_(), 2).permute(0, 2, 3, 1).numpy()


RTOL = 1e-5
PEERS = {"PyTorch": pytorch}
