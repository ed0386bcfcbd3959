"""Index arithmetic: sums of scaled atoms, simplified as they are built.

Division rounds down, and every index knows its exact bounds. That is what lets `(i // n) * n + i % n` become `i`, so
that a chain of reshapes and transposes costs nothing unless it really moves elements.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from webjax.core.caches import memoize

VARIABLE, VALUE, DIGIT = range(3)
Atom = tuple[Any, ...]
"""A kind, then its fields, then a size: every atom lies in `range(size)`.

(VARIABLE, name, size) is a loop variable. (VALUE, number, size) is an integer that the kernel computes.
(DIGIT, base, divisor, modulus, size) is `base // divisor % modulus`. Its base is never negative; modulus 0 means none.
"""


class Index(NamedTuple):
    offset: int
    terms: tuple[tuple[Atom, int], ...]
    low: int
    high: int


def constant(value: int) -> Index:
    return Index(value, (), value, value)


ZERO = constant(0)


def _of(atom: Atom) -> Index:
    return Index(0, ((atom, 1),), 0, atom[-1] - 1) if atom[-1] > 1 else ZERO


def variable(name: str, size: int) -> Index:
    return _of((VARIABLE, name, size))


def computed(number: int, size: int) -> Index:
    return _of((VALUE, number, size))


def _digit(base: Index, divisor: int, modulus: int) -> Index:
    if modulus and base.high // divisor < modulus:
        modulus = 0
    if divisor == 1 and not modulus:
        return base
    return _of((DIGIT, base, divisor, modulus, modulus or base.high // divisor + 1))


def _sum(offset: int, terms: Mapping[Atom, int]) -> Index:
    digits = [(atom, scale) for atom, scale in terms.items() if atom[0] == DIGIT and scale]
    for lower, scale in digits:
        for upper, upper_scale in digits:
            if upper_scale == scale * lower[3] and upper[2] == lower[2] * lower[3] and upper[1] == lower[1]:
                rest = {atom: factor for atom, factor in terms.items() if atom is not lower and atom is not upper}
                return _add(offset, rest, [(_digit(lower[1], lower[2], lower[3] * upper[3]), scale)])
    kept = tuple(sorted(term for term in terms.items() if term[1]))
    reach = [scale * (atom[-1] - 1) for atom, scale in kept]
    return Index(offset, kept, offset + sum(r for r in reach if r < 0), offset + sum(r for r in reach if r > 0))


def _add(offset: int, terms: dict[Atom, int], parts: Iterable[tuple[Index, int]]) -> Index:
    for part, factor in parts:
        offset += part.offset * factor
        for atom, scale in part.terms:
            terms[atom] = terms.get(atom, 0) + scale * factor
    return _sum(offset, terms)


def combine(*parts: tuple[Index, int], offset: int = 0) -> Index:
    """`offset` plus each index times its factor."""
    if len(parts) == 1 and parts[0][1] == 1 and not offset:
        return parts[0][0]
    return _add(offset, {}, parts)


def shift(index: Index, offset: int) -> Index:
    return Index(index.offset + offset, index.terms, index.low + offset, index.high + offset)


def _separate(index: Index, divisor: int) -> tuple[Index, Index]:
    """`whole` and `rest` with `index == whole * divisor + rest`, where the lowest `rest` is in `range(divisor)`."""
    rest = _sum(index.offset, {atom: scale for atom, scale in index.terms if scale % divisor})
    carried = rest.low // divisor
    whole = _sum(carried, {atom: scale // divisor for atom, scale in index.terms if not scale % divisor})
    return whole, shift(rest, -carried * divisor)


@memoize
def divide(index: Index, divisor: int) -> tuple[Index, Index]:
    """The quotient and the remainder."""
    if divisor == 1:
        return index, ZERO
    whole, rest = _separate(index, divisor)
    if rest.high < divisor:
        return whole, rest
    for factor in sorted({math.gcd(scale, divisor) for _, scale in rest.terms} - {1}, reverse=True):
        coarse, fine = _separate(rest, factor)
        if fine.high < factor:
            quotient, remainder = divide(coarse, divisor // factor)
            return combine((whole, 1), (quotient, 1)), combine((remainder, factor), (fine, 1))
    base, below, modulus = rest, 1, 0
    (atom, scale), *others = rest.terms
    if atom[0] == DIGIT and scale == 1 and not others and not rest.offset and not atom[3] % divisor:
        _, base, below, modulus, _ = atom
    return combine((whole, 1), (_digit(base, below * divisor, modulus // divisor), 1)), _digit(base, below, divisor)


@memoize
def unravel(flat: Index, shape: tuple[int, ...]) -> tuple[Index, ...]:
    """The position of a row-major offset."""
    position = [ZERO] * len(shape)
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    for axis in reversed(axes[1:]):
        flat, position[axis] = divide(flat, shape[axis])
    if axes:
        position[axes[0]] = flat
    return tuple(position)


@memoize
def ravel(position: tuple[Index, ...], shape: tuple[int, ...]) -> Index:
    """The row-major offset of a position."""
    parts, stride = [], 1
    for index, size in zip(reversed(position), reversed(shape), strict=True):
        if size > 1:
            parts.append((index, stride))
        stride *= size
    return combine(*parts)


def substitute(index: Index, replacements: Mapping[Any, Index | int]) -> Index:
    """Replaces variables, by name, with indices, and renumbers values."""
    parts = []
    for atom, scale in index.terms:
        if atom[0] == DIGIT:
            part = divide(substitute(atom[1], replacements), atom[2])[0]
            part = divide(part, atom[3])[1] if atom[3] else part
        else:
            found = replacements.get(atom[1])
            part = _of(atom) if found is None else computed(found, atom[2]) if isinstance(found, int) else found
        parts.append((part, scale))
    return combine(*parts, offset=index.offset)


@memoize
def mentions(index: Index) -> frozenset[Any]:
    """The names of the variables, and the numbers of the values, that `index` depends on."""
    return frozenset().union(*[mentions(atom[1]) if atom[0] == DIGIT else {atom[1]} for atom, _ in index.terms])


def evaluate(index: Index, values: Mapping[Any, int]) -> int:
    """The index where its variables have these values, and all else is 0."""
    total = index.offset
    for atom, scale in index.terms:
        if atom[0] == DIGIT:
            total += scale * (evaluate(atom[1], values) // atom[2] % atom[-1])
        else:
            total += scale * values.get(atom[1], 0)
    return total


def stride(index: Index, name: str) -> int:
    """How far the first step of a variable moves `index`."""
    return abs(evaluate(index, {name: 1}) - evaluate(index, {}))


def digits_of(index: Index, source: Index) -> list[tuple[int, int, int]] | None:
    """`index` as (place in `source`, size, place in `index`) triples, if it only rearranges digits of `source`."""
    digits = []
    for atom, scale in index.terms:
        if scale < 0 or (atom[1] if atom[0] == DIGIT else _of(atom)) != source:
            return None
        digits.append((atom[2] if atom[0] == DIGIT else 1, atom[-1], scale))
    return None if index.offset else digits


def _tiles(places: Sequence[tuple[int, int]], size: int) -> bool:
    reached = 1
    for place, count in sorted(places):
        if place != reached:
            return False
        reached *= count
    return reached == size


def solve(index: Index, source: Index, result: Index) -> Index | None:
    """The value of the variable `source` at which `index` is `result`. None unless `index` is a permutation."""
    if index == source:
        return result
    digits, size = digits_of(index, source), source.high + 1
    if digits is None or not _tiles([d[:2] for d in digits], size) or not _tiles([(d[2], d[1]) for d in digits], size):
        return None
    digits.sort(key=lambda digit: -digit[2])
    parts = unravel(result, tuple(count for _, count, _ in digits))
    return combine(*[(part, place) for part, (place, _, _) in zip(parts, digits, strict=True)])


def complement(index: Index, source: Index) -> Index | None:
    """The digits of the variable `source` that `index` leaves out, packed in their order."""
    digits = digits_of(index, source)
    if digits is None:
        return None
    parts, reached, packed = [], 1, 1
    for place, count, _ in [*sorted(digits), (source.high + 1, 1, 0)]:
        if place % reached:
            return None
        parts.append((divide(divide(source, reached)[0], place // reached)[1], packed))
        packed *= place // reached
        reached = place * count
    return combine(*parts)
