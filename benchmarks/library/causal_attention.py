import numpy as np
import torch


def inputs():
    return tuple(np.random.default_rng(1).standard_normal((3, 12, 512, 64), dtype=np.float32))


def numpy(q, k, v):
    scores = np.where(np.tri(q.shape[1], dtype=bool), q @ k.mT / q.shape[2] ** 0.5, -np.inf)
    weights = np.exp(scores - scores.max(2, keepdims=True))
    return weights @ v / weights.sum(2, keepdims=True)


def pytorch(*arrays):
    heads = (torch.from_numpy(x)[None] for x in arrays)
    return torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=True)[0].numpy()


RTOL = 1e-5
PEERS = {"PyTorch": pytorch}
