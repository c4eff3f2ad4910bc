import numpy as np
from numba import config, njit, prange

RTOL = 0
THREADS = config.NUMBA_NUM_THREADS
BLOCK = 4096
OFFSET, PRIME = 2166136261, 16777619


def inputs():
    alphabet = b"abcdefghijklmnopqrstuvwxyzetaoinshETAI       ,.\n"
    return 4096, np.random.default_rng(1).choice(np.frombuffer(alphabet, np.uint8), 4_000_000)


def numpy(buckets, text):
    """Advances all the words that have not ended by one letter at a time."""
    lower = np.append(text | 32, np.uint8(0))
    letters = (lower >= 97) & (lower <= 122)
    places = np.flatnonzero(letters & ~np.roll(letters, 1))
    hashes, counts = np.full(len(places), OFFSET, np.uint32), np.zeros(buckets, np.int64)
    while len(places):
        hashes, places = (hashes ^ lower[places]) * np.uint32(PRIME), places + 1
        more = letters[places]
        counts += np.bincount(hashes[~more] % buckets, minlength=buckets)
        hashes, places = hashes[more], places[more]
    return counts


@njit(inline="always")
def is_letter(c):
    return np.uint8((c | 32) - 97) < 26


@njit(parallel=True, error_model="numpy")
def loops(buckets, text):
    """Stores every hash and advances past those that end a word, so nothing is mispredicted."""
    parts, cuts = np.zeros((THREADS, buckets), np.int64), np.empty(THREADS + 1, np.int64)
    for part in range(THREADS + 1):
        cuts[part] = part * len(text) // THREADS
        while 0 < cuts[part] < len(text) and is_letter(text[cuts[part]]):
            cuts[part] += 1
    for part in prange(THREADS):
        own, counts, ended = (
            text[cuts[part] : cuts[part + 1]],
            parts[part],
            np.empty(BLOCK, np.uint32),
        )
        h, inside = np.uint32(OFFSET), False
        for start in range(0, len(own), BLOCK):
            block, found = own[start : start + BLOCK], np.uint64(0)
            for i in range(len(block)):
                letter = is_letter(block[i])
                ended[found] = h
                found += np.uint64(inside & ~letter)
                keep = -np.int64(letter)
                h = np.uint32((h ^ (block[i] | 32)) * (PRIME & keep) | OFFSET & ~keep)
                inside = letter
            for i in range(found):
                counts[ended[i] % np.uint32(buckets)] += 1
        counts[h % np.uint32(buckets)] += inside
    return parts.sum(axis=0)


PEERS = {"Numba": loops}
