"""Initial value problems by Dormand and Prince's adaptive 5(4) pair, differentiated by the adjoint method.

The first step size and the interpolant follow Hairer, Norsett and Wanner, Solving Ordinary Differential Equations I.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax.core import dtypes
from webjax.core.array import get_aval, is_array_like
from webjax.core.jaxpr import interleave, pick
from webjax.core.tree import tree_flatten, tree_leaves, tree_map
from webjax.flatten_util import ravel_pytree
from webjax.transforms.arguments import check_callable
from webjax.transforms.autodiff import vjp
from webjax.transforms.closures import hoist_tracers
from webjax.transforms.control_flow.bodies import call_as_one
from webjax.transforms.custom_derivatives import custom_vjp
from webjax.transforms.jit import jit
from webjax.transforms.vmap import vmap

_NODES = (1 / 5, 3 / 10, 4 / 5, 8 / 9, 1.0, 1.0)
_STAGES = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
"""The last stage is the step's result, so its slope is also the first of the next step."""
_ERROR = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
_DENSE = (
    -12715105075 / 11282082432,
    0,
    87487479700 / 32700410799,
    -10690763975 / 1880347072,
    701980252875 / 199316789632,
    -1453857185 / 822651844,
    69997945 / 29380423,
)


class _Options(NamedTuple):
    rtol: Any
    atol: Any
    mxstep: Any
    hmax: Any


class _State(NamedTuple):
    t: Any
    y: Any
    slope: Any
    step: Any
    """The size to try next."""
    last_t: Any
    curve: Any
    """The coefficients of the solution between `last_t` and `t`."""


def _mix(weights: Sequence[float], slopes: Sequence[Any]) -> Any:
    return functools.reduce(operator.add, [w * k for w, k in zip(weights, slopes, strict=True) if w])


def _size(x: Any, scale: Any) -> Any:
    return jnp.sqrt(jnp.mean(jnp.square(jnp.abs(x) / scale)))


def _times(h: Any, x: Any) -> Any:
    return h.astype(x.dtype) * x


def _first_step(f: Callable[..., Any], options: _Options, t: Any, y: Any, slope: Any) -> Any:
    scale = options.atol + options.rtol * jnp.abs(y)
    value, speed = _size(y, scale), _size(slope, scale)
    trial = jnp.where((value < 1e-5) | (speed < 1e-5), 1e-6, 0.01 * value / speed).astype(t.dtype)
    change = jnp.maximum(speed, _size(f(y + _times(trial, slope), t + trial) - slope, scale) / trial)
    estimate = jnp.where(change > 1e-15, (0.01 / change) ** 0.2, jnp.maximum(1e-6, trial * 1e-3))
    return jnp.minimum(jnp.minimum(100 * trial, estimate), options.hmax).astype(t.dtype)


def _attempt(f: Callable[..., Any], options: _Options, state: _State) -> _State:
    t = state.t + state.step
    # The step that t really takes after rounding, so that y and t do not drift apart.
    h = jnp.where(t > state.t, t - state.t, state.step)
    slopes = [state.slope]
    for node, weights in zip(_NODES, _STAGES, strict=True):
        rise = _times(h, _mix(weights, slopes))
        slopes.append(f(state.y + rise, state.t + node * h))
    y = state.y + rise
    scale = options.atol + options.rtol * jnp.maximum(jnp.abs(state.y), jnp.abs(y))
    error = _size(_times(h, _mix(_ERROR, slopes)), scale)
    factor = jnp.where(jnp.isfinite(error), jnp.clip(0.9 * jnp.maximum(error, 1e-10) ** -0.2, 0.2, 10.0), 0.2)
    step = jnp.minimum(state.step * factor, options.hmax).astype(t.dtype)
    bend = _times(h, slopes[0]) - rise
    curve = (state.y, rise, bend, rise - _times(h, slopes[-1]) - bend, _times(h, _mix(_DENSE, slopes)))
    accepted = _State(t, y, slopes[-1], step, state.t, curve)
    result: _State = tree_map(functools.partial(jnp.where, error <= 1), accepted, state)
    return result._replace(step=step)


def _value_at(state: _State, t: Any) -> Any:
    part = jnp.where(state.t > state.last_t, (t - state.last_t) / (state.t - state.last_t), 1)
    value = state.curve[-1]
    for coefficient, weight in zip(state.curve[-2::-1], (1 - part, part) * 2, strict=True):
        value = coefficient + _times(weight, value)
    return jnp.where(t <= state.t, value, math.nan)


def _integrate(func: Callable[..., Any], options: _Options, y0: Any, ts: Any, args: Sequence[Any]) -> Any:
    """The solution at `ts` for a vector `y0`."""
    f = jit(lambda y, t: func(y, t, args))
    slope = f(y0, ts[0])
    curve = (y0, *[jnp.zeros_like(y0)] * 4)
    start = _State(ts[0], y0, slope, _first_step(f, options, ts[0], y0, slope), ts[0], curve)

    def reach(state: _State, target: Any) -> tuple[_State, Any]:
        _, state = lax.while_loop(
            lambda pair: (pair[1].t < target) & (pair[0] < options.mxstep) & (pair[1].step > 0),
            lambda pair: (pair[0] + 1, _attempt(f, options, pair[1])),
            (0, state),
        )
        return state, _value_at(state, target)

    return jnp.concatenate([y0[None], lax.scan(reach, start, ts[1:])[1]])


_solve = custom_vjp(_integrate, nondiff_argnums=(0,))


def _forward(func: Callable[..., Any], options: _Options, y0: Any, ts: Any, args: Sequence[Any]) -> tuple[Any, Any]:
    ys = _solve(func, options, y0, ts, args)
    return ys, (options, ys, ts, args)


def _backward(func: Callable[..., Any], residuals: Any, ys_bar: Any) -> tuple[Any, ...]:
    """Integrates the state, its adjoint and the arguments' cotangents back in time, one interval after another."""
    options, ys, ts, args = residuals
    inexact = [dtypes.is_inexact(x.dtype) for x in args]
    totals = (jnp.zeros_like(ys[0]), [jnp.zeros_like(x) for x in pick(args, inexact)])
    unravel = ravel_pytree((ys[0], totals))[1]

    def reversed_system(flat: Any, minus_t: Any, args: Sequence[Any]) -> Any:
        y, (adjoint, _) = unravel(flat)
        others = pick(args, inexact, False)
        slope, pull_back = vjp(lambda y, xs: func(y, -minus_t, interleave(inexact, xs, others)), y, pick(args, inexact))
        return ravel_pytree((-slope, pull_back(adjoint)))[0]

    def along_flow(cotangent: Any, y: Any, t: Any) -> Any:
        return jnp.sum(cotangent * func(y, t, args)).real.astype(ts.dtype)

    def interval(totals: Any, row: Any) -> tuple[Any, Any]:
        y, y_bar, end, start = row
        flat = ravel_pytree((y, (totals[0] + y_bar, totals[1])))[0]
        flat = _solve(reversed_system, options, flat, -jnp.stack([end, start]), args)[1]
        return unravel(flat)[1], along_flow(y_bar, y, end)

    (adjoint, args_bar), ts_bar = lax.scan(interval, totals, (ys[1:], ys_bar[1:], ts[1:], ts[:-1]), reverse=True)
    ts_bar = jnp.concatenate([-along_flow(adjoint, ys[0], ts[0])[None], ts_bar])
    return None, adjoint + ys_bar[0], ts_bar, interleave(inexact, args_bar, [None] * len(args))


_solve.defvjp(_forward, _backward)


def _on_pytrees(func: Callable[..., Any], options: _Options, y0: Any, ts: Any, args: Any) -> Any:
    y0 = tree_map(lambda x: jnp.asarray(x, dtypes.to_inexact(get_aval(x).dtype)), y0)
    flat, unravel = ravel_pytree(y0)
    converted, hoisted = hoist_tracers(func, (y0, ts[0], *args), "biufck", "odeint")
    leaves, tree = tree_flatten((*args, *hoisted))

    def on_vectors(y: Any, t: Any, leaves: Sequence[Any]) -> Any:
        slope = ravel_pytree(converted(unravel(y), t, *tree.unflatten(leaves)))[0]
        if slope.shape != y.shape:
            raise TypeError(f"odeint: func must return as many values as y0 has, {y.size}, got {slope.size}.")
        return slope.astype(y.dtype)

    return vmap(unravel)(_solve(on_vectors, options, flat, ts, list(map(jnp.asarray, leaves))))


def odeint(
    func: Callable[..., Any],
    y0: Any,
    t: Any,
    *args: Any,
    rtol: float = 1.4e-8,
    atol: float = 1.4e-8,
    mxstep: float = math.inf,
    hmax: float = math.inf,
) -> Any:
    """The solution of `dy/dt = func(y, t, *args)` with `y(t[0]) = y0`, at each of the increasing times `t`.

    `mxstep` limits the steps from one time to the next, and `hmax` their size. Times that the solver does not reach
    get NaN. It has reverse-mode derivatives in `y0`, `t`, `args` and what `func` closes over.
    """
    check_callable(func, "odeint")
    for leaf in tree_leaves(args):
        if not is_array_like(leaf):
            raise TypeError(f"odeint: args must hold arrays or numbers, got {type(leaf).__name__}. Close over it.")
    if not is_array_like(t) or get_aval(t).kind != "f" or get_aval(t).ndim != 1 or not len(t):
        got = get_aval(t) if is_array_like(t) else type(t).__name__
        raise TypeError(f"odeint: t must be a vector of floats that starts with the time of y0, got {got}.")
    return call_as_one(func, (_on_pytrees,), (_Options(rtol, atol, mxstep, hmax), y0, t, args), "odeint")


__all__ = ["odeint"]
