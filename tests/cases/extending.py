"""Users' own primitives, and interpreters of jaxprs."""

import importlib.metadata

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import core
from jax.extend import linear_util as lu
from jax.interpreters import ad, batching, mlir
from jax.interpreters import partial_eval as pe

from tests.harness import behaviour, bf16, case, f32, note, raises, unsupported


def primitive(name, function, shape=lambda x, *_, **__: x, many=False):
    made = core.Primitive(name)
    made.multiple_results = many
    made.def_impl(function)
    made.def_abstract_eval(shape)
    mlir.register_lowering(made, mlir.lower_fun(function, multiple_results=many))
    return made


# Its name is that of a built-in primitive, which must not matter.
affine_p = primitive("add", lambda x, y, z: x * y + z)


def affine_jvp(primals, tangents):
    (x, y, _), (dx, dy, dz) = primals, map(ad.instantiate_zeros, tangents)
    return affine_p.bind(*primals), affine_p.bind(dx, y, affine_p.bind(x, dy, dz))


def affine_transpose(cotangent, x, y, z):
    zero = jnp.zeros_like(cotangent)
    if ad.is_undefined_primal(x):
        return affine_p.bind(cotangent, y, zero), None, cotangent
    return None, affine_p.bind(x, cotangent, zero), cotangent


def affine_batching(args, axes):
    size = next(x.shape[axis] for x, axis in zip(args, axes) if axis is not None)
    return affine_p.bind(*[batching.bdim_at_front(x, axis, size) for x, axis in zip(args, axes)]), 0


ad.primitive_jvps[affine_p], ad.primitive_transposes[affine_p] = affine_jvp, affine_transpose
batching.primitive_batchers[affine_p] = affine_batching
case("own primitives", lambda x, y: affine_p.bind(x, y, jnp.ones(3)), f32(3), f32(3))


@case("own primitives", f32(2, 3), modes="grad")
def inside_a_loop_and_a_checkpoint(rows):
    return lax.scan(jax.checkpoint(lambda total, row: (affine_p.bind(total, row, row), None)), rows[0], rows)[0]


parts_p = primitive("parts", lambda x, *, by: [x * by[0], x * by[1]], lambda x, *, by: [x, x], many=True)
ad.deflinear(parts_p, lambda cts, *, by: [sum(ad.instantiate_zeros(ct) * k for ct, k in zip(cts, by))])
batching.fancy_primitive_batchers[parts_p] = lambda axis, args, dims, *, by: (
    parts_p.bind(args[0] * axis.size, by=by),
    dims * 2,
)
case("own primitives", lambda x: parts_p.bind(x, by=(2, 3))[1], f32(3), modes="grad vmap")


@behaviour("own primitives", f32(3))
def a_fancy_rule_runs_even_if_nothing_is_mapped(x):
    return jax.vmap(lambda: parts_p.bind(x, by=(1, 2)), (), axis_name="i", axis_size=2)()


cube_p, product_p = primitive("cube", lambda x: x**3), primitive("product", jnp.multiply)
ad.defjvp2(cube_p, lambda tangent, out, x: 3 * tangent * out / x)
batching.defvectorized(cube_p)
ad.defbilinear(product_p, lambda ct, x, y: product_p.bind(ct, y), lambda ct, x, y: product_p.bind(x, ct))
batching.defbroadcasting(product_p)
case("own primitives", lambda x, y: product_p.bind(cube_p.bind(x), y), f32(3, lo=1, hi=2), f32(), modes="vmap")
case("own primitives", lambda x, y: product_p.bind(cube_p.bind(x), y), f32(3, lo=1, hi=2), f32(3), modes="grad")

on_host_p = core.Primitive("on_host")
on_host_p.def_impl(lambda x: np.cumsum(x))
on_host_p.def_abstract_eval(lambda x: jax.core.ShapedArray(x.shape, x.dtype))
behaviour("own primitives", lambda x: np.asarray(on_host_p.bind(x)), f32(3))
raises("own primitives", lambda: jax.jit(on_host_p.bind)(jnp.ones(2)), match="on_host has no lowering")
raises("own primitives", lambda: jax.vmap(on_host_p.bind)(jnp.ones((2, 2))), match="no batching rule")
raises("own primitives", lambda: jax.jvp(on_host_p.bind, [jnp.ones(2)], [jnp.ones(2)]), match="no derivative")
raises("own primitives", lambda: jax.jit(core.Primitive("bare").bind)(1.0), match="def_abstract_eval")
raises("own primitives", lambda: jax.jit(primitive("wrong", jnp.sum).bind)(jnp.ones(2)), match="its shape rule gives")


def interpret(closed, *args, replace):
    """Evaluates a jaxpr with some primitives replaced, inside calls too."""
    jaxpr = closed.jaxpr
    env = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *args], strict=True))
    read = lambda atom: atom.val if isinstance(atom, core.Literal) else env[atom]
    for eqn in jaxpr.eqns:
        values = list(map(read, eqn.invars))
        if eqn.primitive is core.primitives.jit_p:
            results = interpret(eqn.params["jaxpr"], *values, replace=replace)
        else:
            bind = replace.get(eqn.primitive, eqn.primitive.bind)
            results = bind(*values, **({} if eqn.primitive in replace else eqn.primitive.get_bind_params(eqn.params)))
        env.update(zip(eqn.outvars, results if eqn.primitive.multiple_results else [results], strict=True))
    return list(map(read, jaxpr.outvars))


@case("interpreters", f32(3), bf16(3), modes="eager grad")
def an_interpreter_replaces_primitives(x, half):
    def f(x, half):
        looped = lax.fori_loop(0, 2, lambda _, y: y * x, jax.nn.relu(x))
        return jax.jit(jnp.sin)(x * np.float32([1, 2, 3])) + looped, half * 2

    return interpret(jax.make_jaxpr(f)(x, half), x, half, replace={lax.sin_p: jnp.cos})


@behaviour("interpreters", f32(3))
def jaxprs_can_be_inspected_and_rewritten(x):
    closed = jax.make_jaxpr(lambda x: (lax.exp(x), lax.cond(x[0] > 0, lax.sin, lax.cos, x)))(x)
    jaxpr = closed.jaxpr
    kinds = [(isinstance(each, core.Jaxpr), isinstance(each, core.ClosedJaxpr)) for each in (closed, jaxpr)]
    inner = [[eqn.primitive.name for eqn in each.eqns] for each in core.subjaxprs(jaxpr)]
    pruned, used = pe.dce_jaxpr(jaxpr, [True, False])
    rewritten = pruned.replace(eqns=[eqn.replace(primitive=lax.tanh_p) for eqn in pruned.eqns])
    is_primitive = isinstance(lax.exp_p, core.Primitive)
    return kinds, inner, used, is_primitive, core.jaxpr_as_fun(core.ClosedJaxpr(rewritten, []))(x)


@behaviour("interpreters", f32(3))
def partial_evaluation_computes_what_is_known(x):
    f = lambda x, y: [jnp.sin(x), jnp.sin(x) * y]
    wrapped = lu.wrap_init(f, debug_info=jax.api_util.debug_info("test", f, (x, x), {}))
    inputs = [pe.PartialVal.known(x), pe.PartialVal.unknown(jax.typeof(x))]
    jaxpr, outputs, consts = pe.trace_to_jaxpr_nounits(wrapped, inputs)
    return [out.is_known() for out in outputs], outputs[0].get_known(), jax.core.eval_jaxpr(jaxpr, consts, x)


@behaviour("trace state")
def the_trace_state_tells_transformations_apart():
    states = [core.get_opaque_trace_state(convention="nnx") for _ in range(2)]
    for transform in (jax.jit, jax.grad):
        transform(lambda x: states.append(core.get_opaque_trace_state(convention="nnx")) or x)(1.0)
    return [state == states[0] for state in states], states[2] == states[3]


@behaviour("version")
def the_version_is_that_of_jax():
    return jax.__version__, jax.version.__version_info__, importlib.metadata.version("jax"), hasattr(jax, "compiler")


note("jax.extend", "Jaxprs use lax's primitives, but library functions expand differently and keep fewer parameters.")
unsupported("jax.new_ref", "There are no mutable array references.", lambda: jax.new_ref(jnp.ones(2))[...])


@unsupported("jax.experimental.checkify", "Not available. Use `equinox.error_if` or `jax.debug.callback`.")
def checkify_imports_and_then_raises():
    from jax.experimental import checkify

    return checkify.checkify(jnp.sin)(1.0)[1]
