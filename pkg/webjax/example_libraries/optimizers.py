"""First-order optimizers and step-size schedules: `jax.example_libraries.optimizers`.

An optimizer is three functions: `init(params)` makes a state, `update(step, grads, state)` makes the next one, and
`get_params(state)` reads the parameters. A step size is a number, or a schedule: a function of the step.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax.core.array import Array
from webjax.core.tree import PyTreeDef, tree_flatten, tree_leaves, tree_map
from webjax.tree_util import register_pytree_node

Step = Any
Params = Any
State = Any
Updates = Any
Schedule = Callable[[Step], Any]
StepSize = float | Schedule
Rules = tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]


class OptimizerState(NamedTuple):
    """For each parameter, the arrays of its state and their structure; and the structure of the parameters."""

    packed_state: Sequence[list[Any]]
    tree_def: PyTreeDef
    subtree_defs: tuple[PyTreeDef, ...]


register_pytree_node(
    OptimizerState,
    lambda state: ((state.packed_state,), (state.tree_def, state.subtree_defs)),
    lambda structures, children: OptimizerState(children[0], *structures),
)

InitFn = Callable[[Params], OptimizerState]
UpdateFn = Callable[[Step, Updates, OptimizerState], OptimizerState]
ParamsFn = Callable[[OptimizerState], Params]


class Optimizer(NamedTuple):
    """The three functions of an optimizer."""

    init_fn: InitFn
    update_fn: UpdateFn
    params_fn: ParamsFn


def _packed(tree_def: PyTreeDef, states: Sequence[State]) -> OptimizerState:
    flat = [tree_flatten(state) for state in states]
    return OptimizerState(tuple(leaves for leaves, _ in flat), tree_def, tuple(structure for _, structure in flat))


def _unpacked(state: OptimizerState) -> list[State]:
    return list(map(PyTreeDef.unflatten, state.subtree_defs, state.packed_state))


def optimizer(opt_maker: Callable[..., Rules]) -> Callable[..., Optimizer]:
    """Decorates a maker of (init, update, get_params) for one array, so that they work on pytrees of arrays."""

    @functools.wraps(opt_maker)
    def make(*args: Any, **kwargs: Any) -> Optimizer:
        init_one, update_one, read_one = opt_maker(*args, **kwargs)

        def init(params: Params) -> OptimizerState:
            leaves, tree_def = tree_flatten(params)
            return _packed(tree_def, [init_one(leaf) for leaf in leaves])

        def update(step: Step, grads: Updates, state: OptimizerState) -> OptimizerState:
            leaves, tree_def = tree_flatten(grads)
            if tree_def != state.tree_def:
                raise TypeError(f"update: the gradients are a {tree_def}, but the parameters are a {state.tree_def}.")
            new = _packed(tree_def, [update_one(step, *pair) for pair in zip(leaves, _unpacked(state), strict=True)])
            if new.subtree_defs != state.subtree_defs:
                raise TypeError(f"update must keep the state's structure {state.subtree_defs}, got {new.subtree_defs}.")
            return new

        return Optimizer(init, update, lambda state: state.tree_def.unflatten(map(read_one, _unpacked(state))))

    return make


def _with_slots(count: int, step_size: StepSize, rule: Callable[..., tuple[Array, ...]]) -> Rules:
    """A state of the parameter and `count` arrays like it. `rule(step, rate, g, *slots)` gives (descent, *slots)."""
    schedule = make_schedule(step_size)

    def update(step: Step, g: Array, state: State) -> State:
        descent, *slots = rule(step, schedule(step), g, *state[1:])
        return state[0] - descent, *slots

    return lambda x: (x, *[jnp.zeros_like(x) for _ in range(count)]), update, lambda state: state[0]


def _blend(old: Array, new: Array, keep: float) -> Array:
    return keep * old + (1 - keep) * new


def _over_root(g: Array, total: Array) -> Array:
    return g * jnp.where(total > 0, lax.rsqrt(total), 0)


@optimizer
def sgd(step_size: StepSize) -> Rules:
    """Plain gradient descent."""
    schedule = make_schedule(step_size)
    return lambda x: x, lambda step, g, x: x - schedule(step) * g, lambda x: x


@optimizer
def momentum(step_size: StepSize, mass: float) -> Rules:
    """Descent along a velocity that decays by `mass` and gains each gradient."""

    def rule(step: Step, rate: Any, g: Array, velocity: Array) -> tuple[Array, ...]:
        velocity = mass * velocity + g
        return rate * velocity, velocity

    return _with_slots(1, step_size, rule)


@optimizer
def nesterov(step_size: StepSize, mass: float) -> Rules:
    """`momentum` that looks one step ahead."""

    def rule(step: Step, rate: Any, g: Array, velocity: Array) -> tuple[Array, ...]:
        velocity = mass * velocity + g
        return rate * (mass * velocity + g), velocity

    return _with_slots(1, step_size, rule)


@optimizer
def adagrad(step_size: StepSize, momentum: float = 0.9) -> Rules:
    """Gradients over the root of their summed squares (Duchi et al., 2011), then averaged."""

    def rule(step: Step, rate: Any, g: Array, total: Array, average: Array) -> tuple[Array, ...]:
        total = total + g * g
        average = _blend(average, _over_root(g, total), momentum)
        return rate * average, total, average

    return _with_slots(2, step_size, rule)


@optimizer
def rmsprop(step_size: StepSize, gamma: float = 0.9, eps: float = 1e-8) -> Rules:
    """Gradients over the root of a moving average of their squares."""

    def rule(step: Step, rate: Any, g: Array, power: Array) -> tuple[Array, ...]:
        power = _blend(power, g * g, gamma)
        return rate * g / jnp.sqrt(power + eps), power

    return _with_slots(1, step_size, rule)


@optimizer
def rmsprop_momentum(step_size: StepSize, gamma: float = 0.9, eps: float = 1e-8, momentum: float = 0.9) -> Rules:
    """`rmsprop` whose steps feed a velocity."""

    def rule(step: Step, rate: Any, g: Array, power: Array, velocity: Array) -> tuple[Array, ...]:
        power = _blend(power, g * g, gamma)
        velocity = momentum * velocity + rate * g / jnp.sqrt(power + eps)
        return velocity, power, velocity

    return _with_slots(2, step_size, rule)


@optimizer
def adam(step_size: StepSize, b1: float = 0.9, b2: float = 0.999, eps: float = 1e-8) -> Rules:
    """Moving averages of the gradient and its square, corrected for starting at zero (Kingma and Ba, 2015)."""

    def rule(step: Step, rate: Any, g: Array, mean: Array, power: Array) -> tuple[Array, ...]:
        mean, power = _blend(mean, g, b1), _blend(power, g * g, b2)
        first, second = (1 - jnp.asarray(decay, mean.dtype) ** (step + 1) for decay in (b1, b2))
        return rate * (mean / first) / (jnp.sqrt(power / second) + eps), mean, power

    return _with_slots(2, step_size, rule)


@optimizer
def adamax(step_size: StepSize, b1: float = 0.9, b2: float = 0.999, eps: float = 1e-8) -> Rules:
    """`adam` with a decaying maximum in place of the root mean square."""

    def rule(step: Step, rate: Any, g: Array, mean: Array, peak: Array) -> tuple[Array, ...]:
        mean, peak = _blend(mean, g, b1), jnp.maximum(b2 * peak, jnp.abs(g))
        return rate / (1 - jnp.asarray(b1, mean.dtype) ** (step + 1)) * mean / (peak + eps), mean, peak

    return _with_slots(2, step_size, rule)


@optimizer
def sm3(step_size: StepSize, momentum: float = 0.9) -> Rules:
    """`adagrad` that keeps one vector of bounds for each axis instead of every sum (Anil et al., 2019)."""
    schedule = make_schedule(step_size)

    def init(x: Array) -> State:
        wide = jnp.atleast_1d(x)
        return wide, jnp.zeros_like(wide), [jnp.zeros(size, wide.dtype) for size in wide.shape], jnp.shape(x)

    def update(step: Step, g: Array, state: State) -> State:
        x, average, bounds, shape = state
        others = [tuple(d for d in range(x.ndim) if d != axis) for axis in range(x.ndim)]
        total = functools.reduce(jnp.minimum, map(jnp.expand_dims, bounds, others)) + g * g
        average = _blend(average, _over_root(g, total), momentum)
        return x - schedule(step) * average, average, [total.max(axes) for axes in others], shape

    return init, update, lambda state: state[0] if state[3] else state[0].reshape(())


def constant(step_size: float) -> Schedule:
    """The same size at every step."""
    return lambda step: step_size


def exponential_decay(step_size: float, decay_steps: int, decay_rate: float) -> Schedule:
    """Shrinks smoothly, by the factor `decay_rate` every `decay_steps`."""
    return lambda step: step_size * decay_rate ** (step / decay_steps)


def inverse_time_decay(step_size: float, decay_steps: int, decay_rate: float, staircase: bool = False) -> Schedule:
    """step_size / (1 + decay_rate * periods). With `staircase`, only whole periods of `decay_steps` count."""
    if staircase:
        return lambda step: step_size / (1 + decay_rate * jnp.floor(step / decay_steps))
    return lambda step: step_size / (1 + decay_rate * step / decay_steps)


def polynomial_decay(step_size: float, decay_steps: int, final_step_size: float, power: float = 1.0) -> Schedule:
    """Reaches `final_step_size` after `decay_steps`, and stays there."""
    drop = step_size - final_step_size
    return lambda step: final_step_size + drop * (1 - jnp.minimum(step, decay_steps) / decay_steps) ** power


def piecewise_constant(boundaries: Any, values: Any) -> Schedule:
    """values[i] once the step has passed i of the boundaries."""
    boundaries, values = jnp.asarray(boundaries), jnp.asarray(values)
    if boundaries.ndim != 1 or values.shape != (boundaries.size + 1,):
        raise ValueError(
            f"piecewise_constant needs n boundaries and n + 1 values, got shapes {boundaries.shape} and {values.shape}."
        )
    return lambda step: values[jnp.sum(boundaries < step)]


def make_schedule(scalar_or_schedule: StepSize) -> Schedule:
    """A schedule as it is, and a number as a constant one."""
    if callable(scalar_or_schedule):
        return scalar_or_schedule
    if jnp.ndim(scalar_or_schedule):
        raise TypeError(
            f"A step size is a scalar or a function of the step, got shape {jnp.shape(scalar_or_schedule)}."
        )
    return constant(scalar_or_schedule)


def l2_norm(tree: Any) -> Array:
    """The Euclidean norm of all leaves together."""
    return jnp.sqrt(sum(jnp.vdot(leaf, leaf) for leaf in tree_leaves(tree)))


def clip_grads(grad_tree: Any, max_norm: float) -> Any:
    """The gradients, scaled down together if their `l2_norm` is above `max_norm`."""
    norm = l2_norm(grad_tree)
    factor = jnp.where(norm < max_norm, 1, max_norm / norm)
    return tree_map(lambda g: g * factor, grad_tree)


class JoinPoint:
    """A leaf that holds one parameter's state."""

    def __init__(self, subtree: State) -> None:
        self.subtree = subtree

    def __iter__(self) -> Any:
        yield self.subtree


def unpack_optimizer_state(opt_state: OptimizerState) -> Any:
    """The state as plain containers: a tree like the parameters, with a `JoinPoint` at each leaf."""
    return opt_state.tree_def.unflatten(map(JoinPoint, _unpacked(opt_state)))


def pack_optimizer_state(marked_pytree: Any) -> OptimizerState:
    """The inverse of `unpack_optimizer_state`."""
    points, tree_def = tree_flatten(marked_pytree)
    return _packed(tree_def, [point.subtree for point in points])
