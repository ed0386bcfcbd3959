"""Tells a fault from rounding. Each element of each result gets one of four verdicts.

equal       Within 4 ULP of JAX's, with the same NaNs, infinities and signs of zero. Integers and booleans are exact.
rounding    Inside the range of JAX's own results under other roundings, widened by its width on each side.
undecided   That range holds NaN, infinity or more than one integer. Or it is over 5% of the value, and the element is
            within 16 widths of it.
wrong       Anything else.
"""

from collections import Counter

import numpy as np

SAMPLES = 40
_EQUAL_ULPS = 4
_DECIDED = 0.05
_UNDECIDED_MARGIN = 16
_EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


def _numbers(values):
    flat = np.ascontiguousarray(values).ravel()
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def _equal(got, expected, dtype, signed_zeros):
    if got.dtype.kind != "f":
        return got == expected
    info = np.finfo(got.dtype)
    # One ULP of a 16-bit float is already a thousand times float32's.
    allowed = np.maximum(abs(expected.astype(float)), info.tiny) * _EPSILON.get(dtype, _EQUAL_ULPS * info.eps)
    close = (abs(got.astype(float) - expected) <= allowed) & np.isfinite(expected)
    if dtype != "float16":
        close |= (abs(got) <= info.tiny) & (abs(expected) <= info.tiny)
    close |= (got == expected) | (np.isnan(got) & np.isnan(expected))
    return close & ~((got == 0) & (expected == 0) & (np.signbit(got) != np.signbit(expected)) & signed_zeros)


def _judge_result(answer, number, got, counts):
    """The places of the wrong elements."""
    dtype, expected = answer.results[number]
    got, expected = _numbers(got), _numbers(expected)
    # A derivative's formula is the library's choice, and so is the sign of a zero that it gives.
    signed_zeros = not answer.differentiated
    places = np.flatnonzero(~_equal(got, expected, dtype, signed_zeros))
    counts["equal"] += got.size - places.size
    got, first = got[places], expected[places]
    low, high = first, first
    for sample in range(SAMPLES):
        if not places.size:
            break
        values = _numbers(answer.sample(sample)[number])[places]
        low, high = np.minimum(low, values), np.maximum(high, values)
        if got.dtype.kind == "f":
            width = high.astype(float) - low
            unstable = ~np.isfinite(width) & ~_equal(values, first, dtype, False)
            decided = ~unstable & (width <= _DECIDED * np.maximum(abs(low), abs(high)))
            margin = np.where(decided, width, _UNDECIDED_MARGIN * width)
            inside = (width > 0) & (got >= low - margin) & (got <= high + margin)
            same = _equal(got, values, dtype, signed_zeros)
            if answer.differentiated:
                # Whether 0 * inf comes up on the way to a derivative depends on the formula.
                unstable |= np.isnan(values) | (np.isinf(values) & np.isnan(got))
            explained = unstable | inside | same
        else:
            explained, decided = low != high, np.zeros(places.size, bool)
        counts["rounding"] += int((explained & decided).sum())
        counts["undecided"] += int((explained & ~decided).sum())
        places, got, first, low, high = (x[~explained] for x in (places, got, first, low, high))
    counts["wrong"] += places.size
    if not places.size:
        return None
    return (
        f"Result {number}, {dtype}{list(answer.results[number][1].shape)}: {places.size} wrong, at {places[:4]}. "
        f"Got {got[:4]}, and JAX {first[:4]}, which moves from {low[:4]} to {high[:4]}."
    )


def judge(answer, outcome):
    """How many elements got each verdict, and what is wrong, or None."""
    counts = Counter()
    if "error" in outcome:
        return counts, outcome["error"]
    for call in outcome["calls"]:
        got, expected = ([f"{dtype}{list(x.shape)}" for dtype, x in results] for results in (call, answer.results))
        if got != expected:
            return counts, f"The results are {got}, and JAX's {expected}."
        counts.clear()
        with np.errstate(all="ignore"):
            faults = [_judge_result(answer, number, values, counts) for number, (_, values) in enumerate(call)]
        if any(faults):
            return counts, "\n".join(filter(None, faults))
    return counts, None
