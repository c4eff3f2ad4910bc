"""The peers and inputs of `graphs.arr`. A size is a number of vertices."""

import numpy as np
from common import (
    LINEAR,
    QUADRATIC,
    Algorithm,
    Arguments,
    adjacency,
    both_ways,
    edges,
    weighted_edges,
)
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def bfs(graph):
    offsets, targets = graph
    dist = np.full(len(offsets) - 1, -1)
    queue = np.empty(len(dist), np.int64)
    dist[0] = queue[0] = 0
    front, back = 0, 1
    while front < back:
        v = queue[front]
        front += 1
        for arc in range(offsets[v], offsets[v + 1]):
            w = targets[arc]
            if dist[w] < 0:
                dist[w] = dist[v] + 1
                queue[back] = w
                back += 1
    return dist


@njit(cache=True)
def dfs(graph):
    offsets, targets = graph
    seen = np.zeros(len(offsets) - 1, np.bool_)
    order = np.empty(len(seen), np.int64)
    entered = 0
    stack = [0]
    while stack:
        v = stack.pop()
        if not seen[v]:
            seen[v] = True
            order[entered] = v
            entered += 1
            for arc in range(offsets[v + 1] - 1, offsets[v] - 1, -1):
                stack.append(targets[arc])
    return order[:entered]


@njit(cache=True)
def components(graph):
    offsets, targets = graph
    labels = np.full(len(offsets) - 1, -1)
    stack = np.empty(len(labels), np.int64)
    for root in range(len(labels)):
        if labels[root] >= 0:
            continue
        labels[root] = stack[0] = root
        depth = 1
        while depth:
            depth -= 1
            v = stack[depth]
            for arc in range(offsets[v], offsets[v + 1]):
                w = targets[arc]
                if labels[w] < 0:
                    labels[w] = root
                    stack[depth] = w
                    depth += 1
    return labels


@njit(cache=True)
def topological_sort(graph):
    offsets, targets = graph
    n = len(offsets) - 1
    degrees = np.zeros(n, np.int64)
    for w in targets:
        degrees[w] += 1
    ready = [v for v in range(n - 1, -1, -1) if degrees[v] == 0]
    order = np.empty(n, np.int64)
    done = 0
    while ready:
        v = ready.pop()
        order[done] = v
        done += 1
        for arc in range(offsets[v], offsets[v + 1]):
            w = targets[arc]
            degrees[w] -= 1
            if degrees[w] == 0:
                ready.append(w)
    return order[:done]


@njit(cache=True)
def bellman_ford(n, arcs):
    sources, targets, weights = arcs
    dist = np.full(n, np.inf)
    dist[0] = 0
    for _ in range(n - 1):
        for arc in range(len(sources)):
            through = dist[sources[arc]] + weights[arc]
            if through < dist[targets[arc]]:
                dist[targets[arc]] = through
    return dist


@njit(cache=True)
def greedy_colouring(graph):
    offsets, targets = graph
    colours = np.full(len(offsets) - 1, -1)
    for v in range(len(colours)):
        colour, arc = 0, offsets[v]
        while arc < offsets[v + 1]:
            if colours[targets[arc]] == colour:
                colour, arc = colour + 1, offsets[v]
            else:
                arc += 1
        colours[v] = colour
    return colours


def undirected(n: int, rng: Generator) -> Arguments:
    return (adjacency(n, *both_ways(*edges(n, 3 * n, rng))),)


def fragmented(n: int, rng: Generator) -> Arguments:
    """One large component and many small ones."""
    return (adjacency(n, *both_ways(*edges(n, n, rng))),)


def acyclic(n: int, rng: Generator) -> Arguments:
    low, high = edges(n, 3 * n, rng)
    names = rng.permutation(n)
    return (adjacency(n, names[low], names[high]),)


def weighted_arcs(n: int, rng: Generator) -> Arguments:
    return n, both_ways(*weighted_edges(n, rng)[1])


ALGORITHMS = [
    Algorithm("bfsList", bfs, undirected, LINEAR, 100_000),
    Algorithm("bfsArray", bfs, undirected, LINEAR, 100_000),
    Algorithm("dfs", dfs, undirected, LINEAR, 70_000),
    Algorithm("components", components, fragmented, LINEAR, 150_000),
    Algorithm("topologicalSort", topological_sort, acyclic, LINEAR, 100_000),
    Algorithm("bellmanFord", bellman_ford, weighted_arcs, QUADRATIC, 1000),
    Algorithm("greedyColouring", greedy_colouring, undirected, LINEAR, 100_000),
]
