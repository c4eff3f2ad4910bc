"""The peers and inputs of `heaps.arr`. A graph's size is its number of vertices."""

import heapq

import numpy as np
from common import (
    LINEAR,
    N_LOG_N,
    Algorithm,
    Arguments,
    adjacency,
    both_ways,
    integers,
    weighted_edges,
)
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def sift_down(heap, size, i):
    while 2 * i + 1 < size:
        child = 2 * i + 1
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= heap[i]:
            break
        heap[i], heap[child] = heap[child], heap[i]
        i = child


@njit(cache=True)
def heapify(xs):
    heap = xs.copy()
    for i in range(len(heap) // 2 - 1, -1, -1):
        sift_down(heap, len(heap), i)
    return heap


@njit(cache=True)
def heapsort(xs):
    heap = heapify(xs)
    for end in range(len(heap) - 1, 0, -1):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(heap, end, 0)
    return heap


@njit(cache=True)
def k_smallest(k, xs):
    heap = heapify(-xs[:k])
    for x in xs[k:]:
        if -x > heap[0]:
            heap[0] = -x
            sift_down(heap, k, 0)
    return -heapsort(heap)


@njit(cache=True)
def huffman(counts):
    heap = list(counts)
    heapq.heapify(heap)
    bits = 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        bits += joined
        heapq.heappush(heap, joined)
    return bits


@njit(cache=True)
def dijkstra(graph):
    offsets, (targets, weights) = graph
    dist = np.full(len(offsets) - 1, np.inf)
    dist[0] = 0
    heap = [(0.0, 0)]
    while heap:
        d, v = heapq.heappop(heap)
        if d > dist[v]:
            continue
        for arc in range(offsets[v], offsets[v + 1]):
            w, through = targets[arc], d + weights[arc]
            if through < dist[w]:
                dist[w] = through
                heapq.heappush(heap, (through, w))
    return dist


@njit(cache=True)
def prim(graph):
    offsets, (targets, weights) = graph
    in_tree = np.zeros(len(offsets) - 1, np.bool_)
    total = 0.0
    heap = [(0.0, 0)]
    while heap:
        weight, v = heapq.heappop(heap)
        if in_tree[v]:
            continue
        in_tree[v] = True
        total += weight
        for arc in range(offsets[v], offsets[v + 1]):
            if not in_tree[targets[arc]]:
                heapq.heappush(heap, (weights[arc], targets[arc]))
    return total


def tenth_and_integers(n: int, rng: Generator) -> Arguments:
    return n // 10, *integers(n, rng)


def weighted_graph(n: int, rng: Generator) -> Arguments:
    offsets, targets, weights = adjacency(n, *both_ways(*weighted_edges(n, rng)[1]))
    return ((offsets, (targets, weights)),)


ALGORITHMS = [
    Algorithm("heapify", heapify, integers, LINEAR, 500_000),
    Algorithm("heapsort", heapsort, integers, N_LOG_N, 60_000),
    Algorithm("kSmallest", k_smallest, tenth_and_integers, N_LOG_N, 200_000),
    Algorithm("huffman", huffman, integers, N_LOG_N, 30_000),
    Algorithm("dijkstra", dijkstra, weighted_graph, N_LOG_N, 20_000),
    Algorithm("prim", prim, weighted_graph, N_LOG_N, 12_000),
]
