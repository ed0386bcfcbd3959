"""Attention at 8,192 tokens never stores the score matrix. These read the compiled plan, and run nothing."""

import numpy as np
import pytest

import webjax
from webjax.compiler.graph import Target
from webjax.core.avals import ShapedArray
from webjax.core.staging import trace_closed
from webjax.runtime.plans import Plan

TOKENS = 8192
OPERAND = ShapedArray((1, TOKENS, 2, 64), np.dtype(np.float32))
ONE_HEAD_OF_SCORES = 4 * TOKENS * TOKENS
OPTIONS = {
    "plain": {},
    "causal": {"is_causal": True},
    "window and lengths": {"local_window_size": 100, "key_value_seq_lengths": np.array([5000], np.int32)},
    "bias and mask": {"bias": np.ones(TOKENS, np.float32), "mask": np.arange(TOKENS) % 3 > 0},
}


def plan_for(function, target):
    return Plan(trace_closed(lambda *xs: webjax.tree.leaves(function(*xs)), [OPERAND] * 3, "attention"), target)


def attention(derivative, **options):
    def attend(*operands):
        return webjax.nn.dot_product_attention(*operands, **options)

    return {
        None: attend,
        "grad": webjax.grad(lambda *operands: (attend(*operands) ** 2).sum(), (0, 1, 2)),
        "jvp": lambda *operands: webjax.jvp(attend, operands, operands),
    }[derivative]


@pytest.mark.parametrize("software", [False, True])
@pytest.mark.parametrize("derivative", [None, "grad", "jvp"])
@pytest.mark.parametrize("options", OPTIONS)
def test_all_buffers_together_are_smaller_than_one_heads_scores(options, derivative, software):
    plan = plan_for(attention(derivative, **OPTIONS[options]), Target(software=software))
    assert max(plan.scratch) <= ONE_HEAD_OF_SCORES // 16
    assert sum(plan.scratch) < ONE_HEAD_OF_SCORES // 2


@pytest.mark.parametrize(("derivative", "routines"), [(None, 1), ("grad", 3)])
def test_a_gpu_with_the_guaranteed_limits_gets_the_routines(derivative, routines):
    plan = plan_for(attention(derivative, is_causal=True), Target())
    assert sum(launch.kernel.name.startswith("attention") for launch in plan.launches) == routines
    assert sum(plan.scratch) <= 8 * 4 * OPERAND.size
