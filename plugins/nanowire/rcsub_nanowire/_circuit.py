"""The order in which to remove a network's wires, worked out once for all its solutions."""

import heapq
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.uint32]
Tables = tuple[Indices, Indices, Indices, Indices]
"""A link joins a wire to a neighbour that is removed later. The tables hold:

- the link that each junction lies on;
- where each free wire's links start, and where the last one's end;
- the neighbour at the far end of each link;
- for each pair of a wire's links, the link between their far ends.

One extra link collects whatever joins two driven wires, which affects no voltage.
"""


def plan(ends: NDArray[np.intp], driven: list[int]) -> tuple[Indices, Tables]:
    """Return each wire's new number, and the tables in those numbers.

    Removing a wire joins all its neighbours, so the one with the fewest goes first. The network
    must be connected.
    """
    neighbours: list[set[int]] = [set() for _ in range(ends.max() + 1)]
    for a, b in ends.tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    free = set(range(len(neighbours))) - set(driven)
    queue = sorted((len(neighbours[wire]), wire) for wire in free)
    order = []
    while queue:
        count, wire = heapq.heappop(queue)
        if wire in free and count == len(neighbours[wire]):
            free.remove(wire)
            order.append(wire)
            for other in neighbours[wire]:
                neighbours[other] |= neighbours[wire]
                neighbours[other] -= {wire, other}
                heapq.heappush(queue, (len(neighbours[other]), other))

    number = np.argsort(order + driven)
    stars = [sorted(number[list(neighbours[wire])].tolist()) for wire in order]
    links = [(wire, other) for wire, star in enumerate(stars) for other in star]
    index, extra = {link: i for i, link in enumerate(links)}, len(links)
    pairs = (index.get(pair, extra) for star in stars for pair in combinations(star, 2))
    return number.astype(np.uint32), (
        np.array([index.get((a, b), extra) for a, b in np.sort(number[ends]).tolist()], np.uint32),
        np.cumsum([0, *map(len, stars)]).astype(np.uint32),
        np.array([other for _, other in links], np.uint32),
        np.fromiter(pairs, np.uint32),
    )
