"""Very large programs, deep nesting, and interrupts at any moment."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import expect_error, only_on


@only_on("webgpu", "wasm")
def test_a_program_of_20000_equations_runs():
    def program(x):
        for _ in range(5_000):
            x = (x.T * 3 + 1) % 1021
        return x

    x = np.arange(16, dtype=np.uint32).reshape(4, 4)
    traced = jax.jit(program).trace(x)
    assert len(traced.jaxpr.eqns) >= 20_000
    np.testing.assert_array_equal(traced.lower()(x), program(x))


@only_on("webgpu", "wasm")
def test_a_pytree_of_5000_leaves_goes_through_jit():
    tree = {f"w{i}": np.full(3, i, np.float32) for i in range(5_000)}
    doubled, total = jax.jit(lambda t: (jax.tree.map(lambda v: 2 * v, t), sum(v[0] for v in t.values())))(tree)
    assert total == 4_999 * 2_500
    assert [doubled[f"w{i}"][2] for i in (0, 1234, 4_999)] == [0, 2468, 9_998]


def test_deep_nesting_works_or_raises_recursion_error():
    def nested(depth):
        function = jnp.square
        for _ in range(depth):
            function = jax.jit(lambda x, inner=function: inner(x) + 1)
        return function

    def buried(depth):
        tree = 1.0
        for _ in range(depth):
            tree = [tree]
        return tree

    assert jax.grad(nested(50))(3.0) == 6
    assert jax.tree.leaves(jax.jit(lambda tree: tree)(buried(500))) == [1]
    with expect_error(RecursionError):
        nested(200)(3.0)
    with expect_error(RecursionError):
        jax.jit(lambda tree: tree)(buried(2_000))


def test_an_interrupt_at_any_line_leaves_the_runtime_usable():
    x, weights = jnp.arange(300.0), np.arange(300, dtype=np.float32)

    def work():
        def loss(x):
            return lax.fori_loop(0, 2, lambda i, v: v * weights, x).sum()

        return np.asarray(jax.jit(jax.grad(loss))(x))

    def run_until(last):
        """How many lines ran before `work` ended, or was interrupted at line number `last`."""
        count = 0

        def trace(frame, event, arg):
            nonlocal count
            # Python drops an exception in a finalizer, and our worker holds an interrupt back from Pyodide's own code.
            if frame.f_code.co_name == "__del__" or not frame.f_globals.get("__name__", "").startswith("webjax"):
                return None
            count += 1
            if count == last:
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            work()
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        return count

    work()
    lines = run_until(None)
    # Evenly over tracing and compiling, then closely over running and reading.
    for last in [*range(1, lines - 400, lines // 25), *range(lines - 400, lines - 10, 12)]:
        assert run_until(last) == last
        np.testing.assert_array_equal(work(), weights**2)
