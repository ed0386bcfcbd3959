import jax
import jax.numpy as jnp
import optax

from tests.harness import behaviour, case, f32, i32, positive
from tests.libraries._problems import END_TO_END, LAYERS, TRAINING, learned, spirals


@behaviour(END_TO_END, tolerance=TRAINING)
def an_mlp_learns_spirals():
    x, y = spirals()
    first, second = jax.random.split(jax.random.key(0))
    params = {
        "w1": jax.random.normal(first, (2, 32)),
        "b1": jnp.zeros(32),
        "w2": jax.random.normal(second, (32, 3)) / 6,
    }
    schedule = optax.warmup_cosine_decay_schedule(0.01, 0.08, warmup_steps=5, decay_steps=80)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=1e-3))

    def loss(p):
        return optax.softmax_cross_entropy_with_integer_labels(jnp.tanh(x @ p["w1"] + p["b1"]) @ p["w2"], y).mean()

    @jax.jit
    def step(params, state):
        value, grads = jax.value_and_grad(loss)(params)
        updates, state = optimiser.update(grads, state, params)
        return optax.apply_updates(params, updates), state, value

    state, losses = optimiser.init(params), []
    for _ in range(60):
        params, state, value = step(params, state)
        losses.append(value)
    return learned(losses)


def bowl(params):
    return jnp.sum((jnp.tanh(params["w"]) @ params["b"] - 1) ** 2) + 0.1 * jnp.sum(params["w"] ** 2)


def descend(optimiser, w, b, steps=3):
    def step(carry, _):
        params, state = carry
        value, grads = jax.value_and_grad(bowl)(params)
        extras = {"value": value, "grad": grads, "value_fn": bowl}
        updates, state = optax.with_extra_args_support(optimiser).update(grads, state, params, **extras)
        return (optax.apply_updates(params, updates), state), value

    params = {"w": w, "b": b}
    (params, _), losses = jax.lax.scan(step, (params, optimiser.init(params)), length=steps)
    return params, losses


for group in (
    "sgd adam adamw nadam amsgrad adamax adabelief radam yogi lion",
    "adagrad adadelta rmsprop adafactor sm3 lamb lars novograd fromage adan rprop sign_sgd",
):
    case(
        "optimisers",
        lambda w, b, group=group: {name: descend(getattr(optax, name)(0.05), w, b) for name in group.split()},
        f32(3, 4),
        f32(4),
        modes="jit",
        tolerance=LAYERS,
    )


@case("optimisers", f32(3, 4), f32(4), modes="jit", tolerance=TRAINING)
def with_line_searches_noise_and_matrix_updates(w, b):
    optimisers = [
        optax.lbfgs(),
        optax.chain(optax.sgd(1.0), optax.scale_by_backtracking_linesearch(8)),
        optax.polyak_sgd(0.5),
        optax.noisy_sgd(0.05, key=jax.random.key(3)),
        optax.contrib.muon(0.05),
        optax.contrib.schedule_free_adamw(0.05),
    ]
    return [descend(optimiser, w, b) for optimiser in optimisers]


@case("wrappers", f32(3, 4), f32(4), modes="jit", tolerance=LAYERS)
def wrappers_and_chains(w, b):
    optimisers = [
        optax.MultiSteps(optax.adam(0.1), every_k_schedule=2).gradient_transformation(),
        optax.partition({"slow": optax.sgd(0.01, momentum=0.9), "off": optax.set_to_zero()}, {"w": "slow", "b": "off"}),
        optax.chain(optax.masked(optax.add_decayed_weights(0.1), {"w": True, "b": False}), optax.sgd(0.02)),
        optax.apply_if_finite(optax.chain(optax.clip(0.1), optax.ema(0.5), optax.scale(-1)), 2),
        optax.inject_hyperparams(optax.adam)(learning_rate=optax.linear_schedule(0.1, 0.01, 3)),
        optax.chain(optax.adaptive_grad_clip(0.1), optax.zero_nans(), optax.centralize(), optax.sgd(0.1)),
        optax.chain(optax.sgd(0.1), optax.contrib.reduce_on_plateau(patience=1)),
        optax.flatten(optax.adam(0.1)),
    ]
    return [descend(optimiser, w, b, 4) for optimiser in optimisers]


@case("eager", f32(3, 4), f32(4), modes="eager", tolerance=LAYERS)
def a_step_without_jit_and_its_state(w, b):
    params, optimiser = {"w": w, "b": b}, optax.adam(0.1)
    updates, state = optimiser.update(jax.grad(bowl)(params), optimiser.init(params))
    return optax.apply_updates(params, updates), state, optax.tree.get(state, "count")


@case("meta-learning", positive(), f32(3, 4), modes="grad vmap", tolerance=TRAINING)
def differentiating_through_an_optimiser(rate, w):
    return descend(optax.adam(rate / 10, eps_root=1e-8), w, jnp.arange(4.0))[1]


@behaviour("schedules")
def schedules():
    found = [
        optax.linear_schedule(1.0, 0.1, 10, 2),
        optax.polynomial_schedule(1.0, 0.1, 2, 10),
        optax.exponential_decay(1.0, 3, 0.5, staircase=True, end_value=0.2),
        optax.cosine_decay_schedule(1.0, 10, alpha=0.1),
        optax.cosine_onecycle_schedule(12, 1.0),
        optax.piecewise_constant_schedule(1.0, {3: 0.5, 8: 0.1}),
        optax.piecewise_interpolate_schedule("linear", 1.0, {4: 2.0, 9: 0.1}),
        optax.warmup_exponential_decay_schedule(0.0, 1.0, 3, 4, 0.5),
        optax.join_schedules([optax.constant_schedule(1.0), optax.linear_schedule(1.0, 0.0, 5)], [4]),
    ]
    return jax.jit(jax.vmap(lambda count: [schedule(count) for schedule in found]))(jnp.arange(14)), found[3](4)


@case("losses", f32(2, 5), f32(2, 5, lo=0.1, hi=0.9), i32(2, lo=0, hi=5), modes="jit grad", tolerance=LAYERS)
def losses(logits, targets, labels):
    pairwise = "l2_loss huber_loss log_cosh cosine_distance hinge_loss sigmoid_binary_cross_entropy sigmoid_focal_loss"
    return [
        *[getattr(optax, name)(logits, targets) for name in pairwise.split()],
        optax.softmax_cross_entropy(logits, optax.smooth_labels(jax.nn.one_hot(labels, 5), 0.1)),
        optax.kl_divergence(jax.nn.log_softmax(logits), targets),
        optax.ctc_loss(logits[..., None] * jnp.arange(6), jnp.zeros((2, 5)), labels[:, None] + 1, jnp.zeros((2, 1))),
    ]


@case("trees", f32(3, 4), f32(4), modes="jit", tolerance=LAYERS)
def tree_mathematics_projections_and_microbatches(w, b):
    tree = {"w": w, "b": b}
    return [
        optax.tree.vdot(tree, tree),
        optax.tree.norm(tree),
        optax.tree.random_like(jax.random.key(0), tree),
        optax.incremental_update(tree, optax.tree.ones_like(tree), 0.1),
        optax.projections.projection_simplex(b),
        optax.projections.projection_l1_ball(tree),
        optax.microbatching.microbatch(lambda rows: jnp.sum(rows**2, 0), argnums=0, microbatch_size=2)(w.T),
        optax.assignment.hungarian_algorithm(w),
    ]
