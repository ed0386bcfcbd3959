"""The order in which einsum contracts its operands.

A path is a list of steps. Each names positions in the current list of operands; those leave the list, and their
contraction joins its end.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

Labels = frozenset[Hashable]
Sizes = Mapping[Hashable, int]
Path = list[tuple[int, ...]]

_MOST_SEARCHED = 7
"""The exact search looks at 3**n splits, which is quick up to here."""
_EXACT = ("optimal", "dp", "branch-all")
_STRATEGIES = (*_EXACT, "auto", "auto-hq", "greedy", "eager", "opportunistic", "branch-1", "branch-2")


def volume(labels: Iterable[Hashable], sizes: Sizes) -> int:
    return math.prod(sizes[label] for label in labels)


def _cheapest(terms: Sequence[Labels], output: Labels, sizes: Sizes) -> Path:
    """The path with the fewest multiplications, by dynamic programming over subsets of the operands."""
    everything = (1 << len(terms)) - 1
    held = [frozenset().union(*[t for i, t in enumerate(terms) if subset >> i & 1]) for subset in range(everything + 1)]
    kept = [labels & (output | held[everything ^ subset]) for subset, labels in enumerate(held)]
    cost, best_half = dict.fromkeys([1 << i for i in range(len(terms))], 0), {}
    for subset in range(1, everything + 1):
        half = (subset - 1) & subset
        while half > subset ^ half:
            other = subset ^ half
            total = cost[half] + cost[other] + volume(kept[half] | kept[other], sizes)
            if total < cost.get(subset, math.inf):
                cost[subset], best_half[subset] = total, half
            half = (half - 1) & subset

    path: Path = []
    waiting = [1 << i for i in range(len(terms))]

    def emit(subset: int) -> None:
        if subset in best_half:
            halves = subset ^ best_half[subset], best_half[subset]
            for each in halves:
                emit(each)
            path.append(tuple(sorted(map(waiting.index, halves))))
            waiting[:] = [*[each for each in waiting if each not in halves], subset]

    emit(everything)
    return path


def after_step(terms: Sequence[Labels], step: Sequence[int], output: Labels) -> list[Labels]:
    """The operands' labels once `step` is done."""
    rest = [term for i, term in enumerate(terms) if i not in step]
    return [*rest, frozenset().union(*[terms[i] for i in step]) & output.union(*rest)]


def _greedy(terms: Sequence[Labels], output: Labels, sizes: Sizes) -> Path:
    """Contracts the pair that frees the most memory, and leaves outer products for last."""

    def score(pair: tuple[int, ...]) -> tuple[bool, int, int]:
        a, b = terms[pair[0]], terms[pair[1]]
        growth = volume(after_step(terms, pair, output)[-1], sizes) - volume(a, sizes) - volume(b, sizes)
        return not a & b, growth, volume(a | b, sizes)

    path: Path = []
    while len(terms) > _MOST_SEARCHED:
        path.append(min(itertools.combinations(range(len(terms)), 2), key=score))
        terms = after_step(terms, path[-1], output)
    return path + _cheapest(terms, output, sizes)


def _checked(steps: Sequence[Any], count: int) -> Path:
    path = [tuple(step) for step in steps if not isinstance(step, str)]
    for step in path:
        if not step or len(set(step)) != len(step) or not all(0 <= i < count for i in step):
            raise ValueError(f"einsum: the step {step} of the path does not fit {count} operands.")
        count -= len(step) - 1
    if count != 1:
        raise ValueError(f"einsum: the path {path} leaves {count} operands instead of one.")
    return path


def find_path(terms: Sequence[Labels], output: Labels, sizes: Sizes, optimize: Any) -> Path:
    """The path for einsum's `optimize` argument: a strategy's name, a boolean or a path."""
    if isinstance(optimize, (list, tuple)):
        return _checked(optimize, len(terms))
    if not isinstance(optimize, bool) and optimize not in _STRATEGIES:
        raise KeyError(f"einsum: optimize must be a boolean, a path or one of {_STRATEGIES}, not {optimize!r}.")
    if optimize is False or len(terms) <= 2:
        return [tuple(range(len(terms)))]
    return (_cheapest if optimize in _EXACT else _greedy)(terms, output, sizes)


class PathInfo:
    """What a path costs, in multiplications, and the number of elements in its largest result."""

    def __init__(self, terms: Sequence[Labels], output: Labels, sizes: Sizes, path: Path) -> None:
        self.path, self.naive_cost = path, volume(sizes, sizes) * max(len(terms) - 1, 1)
        self.opt_cost = self.largest_intermediate = 0
        for step in path:
            self.opt_cost += volume(frozenset().union(*[terms[i] for i in step]), sizes) * max(len(step) - 1, 1)
            terms = after_step(terms, step, output)
            self.largest_intermediate = max(self.largest_intermediate, volume(terms[-1], sizes))

    def __repr__(self) -> str:
        return (
            f"Path: {self.path}\n"
            f"Multiplications: {self.opt_cost:,}, against {self.naive_cost:,} in one step\n"
            f"Largest intermediate: {self.largest_intermediate:,} elements"
        )
