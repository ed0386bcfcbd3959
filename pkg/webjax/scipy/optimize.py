"""`minimize`: BFGS with a strong Wolfe line search, after Nocedal and Wright's Numerical Optimization."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax.core.array import get_aval, is_array_like
from webjax.core.tree import tree_leaves, tree_map
from webjax.transforms.arguments import check_callable
from webjax.transforms.autodiff import value_and_grad
from webjax.transforms.control_flow.bodies import call_as_one

_DECREASE, _CURVATURE = 1e-4, 0.9
_CONVERGED, _TOO_MANY_ITERATIONS, _NO_STEP_IN_BRACKET, _NO_BRACKET, _UNDEFINED = 0, 1, 3, 5, -1
_ZOOM_STEPS = 30


class OptimizeResults(NamedTuple):
    """What `minimize` found.

    `status` is 0 on convergence, 1 if `maxiter` ran out, 3 or 5 if the line search failed inside a bracket or found
    none, and -1 if the gradient is NaN.
    """

    x: Any
    success: Any
    status: Any
    fun: Any
    jac: Any
    hess_inv: Any
    nfev: Any
    njev: Any
    nit: Any


class _Point(NamedTuple):
    """A point on the line of search."""

    step: Any
    value: Any
    slope: Any


class _Search(NamedTuple):
    """`low` is the best point so far. Once `bracketed`, a good step lies between it and `high`."""

    low: _Point
    high: _Point
    bracketed: Any
    found: Any
    count: Any
    latest: _Point
    gradient: Any


def _choose(condition: Any, on_true: Any, on_false: Any) -> Any:
    return tree_map(functools.partial(jnp.where, condition), on_true, on_false)


def _between(a: _Point, b: _Point) -> Any:
    """The minimum of the cubic through two points, kept away from both, or the middle if there is none."""
    width = b.step - a.step
    d1 = a.slope + b.slope - 3 * (b.value - a.value) / width
    square = d1 * d1 - a.slope * b.slope
    d2 = jnp.sign(width) * jnp.sqrt(jnp.maximum(square, 0))
    part = 1 - (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)
    return a.step + width * jnp.where((square >= 0) & jnp.isfinite(part), jnp.clip(part, 0.1, 0.9), 0.5)


def _line_search(
    evaluate: Callable[..., Any], state: OptimizeResults, direction: Any, first: Any, max_widenings: int
) -> _Search:
    origin = _Point(jnp.zeros_like(first), state.fun, state.jac @ direction)
    # Near a minimum, rounding hides the decrease in the value, while the slope still shows the way.
    noise = 4 * float(jnp.finfo(first.dtype).eps) * jnp.abs(origin.value)

    def probe(search: _Search) -> _Search:
        low, high = search.low, search.high
        step = jnp.where(search.bracketed, _between(low, high), jnp.where(search.count == 0, first, 4 * low.step))
        value, gradient = evaluate(state.x + step * direction)
        point = _Point(step, value, gradient @ direction)
        lower = (value <= origin.value + _DECREASE * step * origin.slope + noise) & (value <= low.value + noise)
        lower &= jnp.isfinite(point.slope)
        passed = point.slope * jnp.where(search.bracketed, high.step - low.step, 1) >= 0
        return _Search(
            low=_choose(lower, point, low),
            high=_choose(lower, _choose(passed, low, high), point),
            bracketed=search.bracketed | ~lower | passed,
            found=lower & (jnp.abs(point.slope) <= -_CURVATURE * origin.slope),
            count=search.count + 1,
            latest=point,
            gradient=gradient,
        )

    return lax.while_loop(
        lambda search: ~search.found & (search.count < max_widenings + jnp.where(search.bracketed, _ZOOM_STEPS, 0)),
        probe,
        _Search(origin, origin, False, False, 0, origin, state.jac),
    )


def _updated_inverse(inverse: Any, s: Any, y: Any) -> Any:
    curvature, image = y @ s, inverse @ y
    cross = jnp.outer(image, s)
    change = ((1 + y @ image / curvature) * jnp.outer(s, s) - cross - cross.T) / curvature
    return jnp.where((curvature > 0) & jnp.all(jnp.isfinite(change)), inverse + change, inverse)


def _bfgs(
    fun: Callable[..., Any], norm: float, line_search_maxiter: int, x0: Any, args: Any, maxiter: Any, gtol: Any
) -> OptimizeResults:
    def evaluate(x: Any) -> tuple[Any, Any]:
        value, gradient = value_and_grad(fun)(x, *args)
        return value.astype(x.dtype), gradient

    def converged(gradient: Any) -> Any:
        sizes = jnp.abs(gradient)
        return (jnp.max(sizes) if norm == math.inf else jnp.linalg.norm(sizes, norm)) < gtol

    def iterate(state: OptimizeResults) -> OptimizeResults:
        direction = -(state.hess_inv @ state.jac)
        # The first direction has no scale yet, so its first trial is at most one unit long.
        first = jnp.where(state.nit == 0, jnp.minimum(1, lax.rsqrt(direction @ direction)), 1)
        search = _line_search(evaluate, state, direction, first, line_search_maxiter)
        s = search.latest.step * direction
        moved = state._replace(
            x=state.x + s,
            success=converged(search.gradient),
            fun=search.latest.value,
            jac=search.gradient,
            hess_inv=_updated_inverse(state.hess_inv, s, search.gradient - state.jac),
        )
        stuck = state._replace(status=jnp.where(search.bracketed, _NO_STEP_IN_BRACKET, _NO_BRACKET))
        result: OptimizeResults = _choose(search.found, moved, stuck)
        return result._replace(nfev=state.nfev + search.count, njev=state.njev + search.count, nit=state.nit + 1)

    value, gradient = evaluate(x0)
    status = jnp.where(jnp.any(jnp.isnan(gradient)), _UNDEFINED, _CONVERGED)
    start = OptimizeResults(x0, converged(gradient), status, value, gradient, jnp.eye(x0.size, dtype=x0.dtype), 1, 1, 0)
    result: OptimizeResults = lax.while_loop(
        lambda state: ~state.success & (state.status == _CONVERGED) & (state.nit < maxiter), iterate, start
    )
    ran_out = ~result.success & (result.status == _CONVERGED)
    return result._replace(status=jnp.where(ran_out, _TOO_MANY_ITERATIONS, result.status))


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    *,
    method: str,
    tol: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> OptimizeResults:
    """Minimises the scalar `fun(x, *args)` over the vector `x`, from `x0`. The only method is "BFGS".

    The options are `maxiter`, `line_search_maxiter`, and `gtol` (by default `tol`, or 1e-5), below which the `norm` of
    the gradient must fall.
    """
    check_callable(fun, "minimize")
    if not isinstance(args, tuple):
        raise TypeError(f"minimize: args must be a tuple, got {type(args).__name__}. Write args=(value,).")
    if method.lower() != "bfgs":
        raise ValueError(f"minimize: the only method is 'BFGS', got {method!r}.")
    if not is_array_like(x0) or get_aval(x0).kind != "f" or get_aval(x0).ndim != 1:
        got = get_aval(x0) if is_array_like(x0) else type(x0).__name__
        raise TypeError(f"minimize: x0 must be a vector of floats, got {got}. See jax.flatten_util.ravel_pytree.")
    chosen = {"maxiter": None, "norm": math.inf, "gtol": 1e-5 if tol is None else tol, "line_search_maxiter": 10}
    unknown = sorted(set(options or ()) - set(chosen))
    if unknown:
        raise TypeError(f"minimize: BFGS has the options {', '.join(chosen)}, got {', '.join(unknown)}.")
    chosen.update(options or {})
    if not all(hasattr(leaf, "shape") for leaf in tree_leaves(args)):
        # Python values stay Python values, since `fun` may branch on them.
        fun, args = (lambda x, fun=fun, args=args: fun(x, *args)), ()
    maxiter = 200 * len(x0) if chosen["maxiter"] is None else chosen["maxiter"]
    adapter = (_bfgs, chosen["norm"], chosen["line_search_maxiter"])
    return call_as_one(fun, adapter, (x0, args, maxiter, chosen["gtol"]), "minimize")


__all__ = ["OptimizeResults", "minimize"]
