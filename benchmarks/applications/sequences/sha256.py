import numpy as np
from llvmlite import ir
from numba import njit, prange, uint32
from numba.extending import intrinsic

RTOL = 0
LANES = 128
PRIMES = np.array([p for p in range(2, 312) if all(p % d for d in range(2, p))])
u32 = np.uint32


def inputs():
    messages = np.zeros((20_000, 64), u32)
    messages[:, :61] = np.random.default_rng(1).integers(0, 2**32, (20_000, 61))
    messages[:, 61], messages[:, 63] = 1 << 31, 61 * 32
    return u32(np.cbrt(PRIMES) % 1 * 2**32), u32(np.sqrt(PRIMES[:8]) % 1 * 2**32), messages


def rotate(x, k):
    return x >> k | x << 32 - k


def numpy(constants, initial, messages):
    state = np.repeat(initial[:, None], len(messages), axis=1)
    for block in messages.T.copy().reshape(-1, 16, len(messages)):
        w, (a, b, c, d, e, f, g, h) = list(block), state
        for i in range(64):
            if i >= 16:
                x, y = w[i - 15], w[i - 2]
                s0 = rotate(x, 7) ^ rotate(x, 18) ^ x >> 3
                s1 = rotate(y, 17) ^ rotate(y, 19) ^ y >> 10
                w.append(w[i - 16] + s0 + w[i - 7] + s1)
            t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (e & f ^ ~e & g)
            t1 += constants[i] + w[i]
            t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + (a & b ^ c & (a ^ b))
            a, b, c, d, e, f, g, h = t1 + t2, a, b, c, d + t1, e, f, g
        state = state + np.stack([a, b, c, d, e, f, g, h])
    return state.T


@intrinsic
def ror(_, x, k):
    """Numba's own shifts widen to 64 bits, which hides the rotation from LLVM."""

    def generate(context, builder, signature, arguments):
        x, k = arguments
        kind = ir.FunctionType(x.type, [x.type] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fshr", [x.type], kind), [x, x, k]
        )

    return uint32(uint32, uint32), generate


@njit(parallel=True)
def loops(constants, initial, messages):
    """Hashes a message in each lane. A round appends to the histories of `a` and of `e`."""
    out = np.empty((len(messages), 8), u32)
    for group in prange((len(messages) + LANES - 1) // LANES):
        first = np.int64(group) * LANES
        own, n = messages[first : first + LANES], LANES
        words, As, Es = np.zeros(64 * n, u32), np.empty(68 * n, u32), np.empty(68 * n, u32)
        for i, j in np.ndindex(4, n):
            As[i * n + j], Es[i * n + j] = initial[3 - i], initial[7 - i]
        for start in range(0, messages.shape[1], 16):
            for j in range(len(own)):
                for i in range(16):
                    words[i * n + j] = own[j, np.uint64(start + i)]
            for j in range(48 * n):
                x, y = words[j + n], words[j + 14 * n]
                s0, s1 = (
                    ror(x, 7) ^ ror(x, 18) ^ u32(x >> 3),
                    ror(y, 17) ^ ror(y, 19) ^ u32(y >> 10),
                )
                words[j + 16 * n] = words[j] + s0 + words[j + 9 * n] + s1
            for i in range(64):
                p, q, w, k = As[i * n :], Es[i * n :], words[i * n :], constants[i]
                for j in range(n):
                    d, c, b, a = p[j], p[j + n], p[j + 2 * n], p[j + 3 * n]
                    h, g, f, e = q[j], q[j + n], q[j + 2 * n], q[j + 3 * n]
                    t1 = h + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25)) + (g ^ e & (f ^ g)) + k + w[j]
                    t2 = (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + (a & b ^ c & (a ^ b))
                    p[j + 4 * n], q[j + 4 * n] = t1 + t2, d + t1
            for j in range(4 * n):
                As[j] += As[j + 64 * n]
                Es[j] += Es[j + 64 * n]
        for j, i in np.ndindex(len(own), 4):
            out[first + j, 3 - i], out[first + j, 7 - i] = As[i * n + j], Es[i * n + j]
    return out


PEERS = {"Numba": loops}
