"""Which modules exist under `jax`, and where their names come from."""

PUBLIC = {
    *("numpy", "lax", "nn", "random", "scipy", "tree", "tree_util", "flatten_util", "image", "ops", "debug", "dtypes"),
    *("errors", "typing", "experimental", "example_libraries", "custom_derivatives", "ad_checkpoint", "sharding"),
    *("checkpoint_policies", "test_util", "stages"),
}
"""Modules of webjax that are JAX's too. Its other packages are not visible under `jax`."""

_CORE = {"webjax.compat.core": "*"}
_AD = {"webjax.compat.ad": "*"}
_BATCHING = {"webjax.compat.batching": "*"}
_MLIR = {"webjax.compat.mlir": "*"}
_PARTIAL_EVAL = {"webjax.compat.partial_eval": "*"}
_FLAT = "webjax.compat.flat_functions"
_API_UTIL = {_FLAT: "debug_info flatten_fun flatten_fun_nokwargs safe_map", "webjax.compat.core": "shaped_abstractify"}
_LINEAR_UTIL = {_FLAT: "WrappedFun wrap_init"}
_HOOKS = "webjax.compat.hooks"

SERVED: dict[str, dict[str, str]] = {
    "jax": {"webjax": "*"},
    "jax.version": {},
    "jax.lib": {},
    "jaxlib.version": {},
    "jax.core": _CORE,
    "jax.api_util": _API_UTIL,
    "jax.monitoring": {_HOOKS: "record_event record_event_duration_secs"},
    "jax.profiler": {_HOOKS: "StepTraceAnnotation TraceAnnotation annotate_function"},
    "jax.extend.core": _CORE,
    "jax.extend.core.primitives": {"webjax.compat.primitives": "*"},
    "jax.extend.linear_util": _LINEAR_UTIL,
    "jax.extend.source_info_util": {_HOOKS: "register_exclusion"},
    "jax.interpreters.ad": _AD,
    "jax.interpreters.batching": _BATCHING,
    "jax.interpreters.mlir": _MLIR,
    "jax.interpreters.partial_eval": _PARTIAL_EVAL,
    "jax.interpreters.xla": {"webjax.compat.primitive": "apply_primitive"},
    "jax.experimental": {"webjax.experimental": "*"},
    "jax.experimental.hijax": {"webjax.compat.hijax": "*"},
    "jax._src.ad_util": {**_AD, "webjax.primitives": "stop_gradient_p"},
    "jax._src.api": {"webjax": "*"},
    "jax._src.api_util": _API_UTIL,
    "jax._src.core": _CORE,
    "jax._src.dispatch": {"webjax.compat.primitive": "apply_primitive"},
    "jax._src.dtypes": {"webjax.dtypes": "*", "webjax.core.dtypes": "DType ExtendedDType"},
    "jax._src.interpreters.ad": _AD,
    "jax._src.interpreters.batching": _BATCHING,
    "jax._src.interpreters.mlir": _MLIR,
    "jax._src.interpreters.partial_eval": _PARTIAL_EVAL,
    "jax._src.linear_util": _LINEAR_UTIL,
    "jax._src.traceback_util": {_HOOKS: "_exclude_paths api_boundary include_frame register_exclusion"},
    "jax._src.tree_util": {"webjax.tree_util": "*", _HOOKS: "_registry"},
    "jax._src.typing": {"webjax.typing": "*", "webjax": "Array"},
    "jax._src.util": {_FLAT: "safe_map safe_zip"},
}
"""For each module, the modules that its names come from. A star stands for all public names."""

_REFS = "webjax has no mutable array references. Return the updated array instead."
_NO_MLIR = "webjax does not compile through MLIR. Give the lowering as a JAX function, with mlir.lower_fun."
_CHECKIFY = {
    "webjax has no checkify. Use equinox.error_if, jax.debug.callback or jax.debug_nans.": (
        "Error JaxException JaxRuntimeError Out all_checks automatic_checks check check_error checkify debug_check "
        "div_checks float_checks index_checks nan_checks user_checks"
    )
}

UNAVAILABLE: dict[str, dict[str, str]] = {
    "jax": {
        _REFS: "Ref empty_ref freeze new_ref",
        "webjax reports a tracer that escaped when it is used.": "checking_leaks",
    },
    "jax.profiler": {"webjax writes no XLA traces. Use webjax.profile.": "start_server start_trace stop_trace trace"},
    "jax.interpreters.mlir": {_NO_MLIR: "aval_to_ir_type custom_call dtype_to_ir_type ir ir_constant"},
    "jax.experimental": {_REFS: "cur_qdd"},
    "jax.experimental.checkify": _CHECKIFY,
    "jax.experimental.layout": {"webjax's compiler chooses the layout of arrays itself.": "Format Layout"},
    "jax._src.checkify": _CHECKIFY,
    "jax._src.lib.mlir.dialects": {_NO_MLIR: "hlo"},
    "jax._src.tree_util": {"Use jax.tree.broadcast, which raises on a mismatch.": "prefix_errors"},
    "jax._src.state.types": {_REFS: "AbstractRef"},
}
"""Names that exist only so that imports succeed, by the reason that using one raises."""
