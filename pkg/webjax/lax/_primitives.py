"""The primitives and their functions that `lax` exports as they are."""

# ruff: noqa: F405
from webjax.primitives import *  # noqa: F403

__all__ = [
    "ConvDimensionNumbers", "ConvGeneralDilatedDimensionNumbers", "DotDimensionNumbers", "GatherDimensionNumbers",
    "GatherScatterMode", "Precision", "PrecisionLike", "RoundingMethod", "ScatterDimensionNumbers", "abs", "abs_p",
    "acos", "acos_p", "acosh", "acosh_p", "add", "add_p", "and_p", "argmax", "argmax_p", "argmin", "argmin_p", "asin",
    "asin_p", "asinh", "asinh_p", "atan", "atan2", "atan2_p", "atan_p", "atanh", "atanh_p", "bitcast_convert_type",
    "bitcast_convert_type_p", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "broadcast",
    "broadcast_in_dim", "broadcast_in_dim_p", "broadcasted_iota", "cbrt", "cbrt_p", "ceil", "ceil_p", "clamp",
    "clamp_p", "clz", "clz_p", "complex", "complex_p", "concatenate", "concatenate_p", "conj", "conj_p",
    "conv_dimension_numbers", "conv_general_dilated", "conv_general_dilated_p", "conv_general_permutations",
    "convert_element_type", "convert_element_type_p", "cos", "cos_p", "cosh", "cosh_p", "cummax", "cummax_p", "cummin",
    "cummin_p", "cumprod", "cumprod_p", "cumsum", "cumsum_p", "div", "div_p", "dot_general", "dot_general_p",
    "dynamic_slice", "dynamic_slice_p", "dynamic_update_slice", "dynamic_update_slice_p", "eq", "eq_p", "exp", "exp2",
    "exp2_p", "exp_p", "expand_dims", "expm1", "expm1_p", "floor", "floor_p", "gather", "gather_p", "ge", "ge_p", "gt",
    "gt_p", "imag", "imag_p", "integer_pow", "integer_pow_p", "iota", "iota_p", "is_finite", "is_finite_p", "le",
    "le_p", "log", "log1p", "log1p_p", "log_p", "logistic", "logistic_p", "lt", "lt_p", "max", "max_p", "min", "min_p",
    "mul_p", "ne", "ne_p", "neg", "neg_p", "not_p", "optimization_barrier_p", "or_p", "pad", "pad_p", "padtype_to_pads",
    "population_count", "population_count_p", "pow", "pow_p", "real", "real_p", "reciprocal", "reduce_and",
    "reduce_and_p", "reduce_max_p", "reduce_min_p", "reduce_or", "reduce_or_p", "reduce_prod", "reduce_prod_p",
    "reduce_sum_p", "reduce_window_max_p", "reduce_window_min_p", "reduce_window_sum_p", "reduce_xor", "reduce_xor_p",
    "rem", "rem_p", "reshape", "reshape_p", "rev", "rev_p", "round", "round_p", "rsqrt", "rsqrt_p", "scatter",
    "scatter_add", "scatter_add_p", "scatter_max", "scatter_max_p", "scatter_min", "scatter_min_p", "scatter_mul",
    "scatter_mul_p", "scatter_p", "select", "select_n", "select_n_p", "shift_left", "shift_left_p",
    "shift_right_arithmetic", "shift_right_arithmetic_p", "shift_right_logical", "shift_right_logical_p", "sign",
    "sign_p", "sin", "sin_p", "sinh", "sinh_p", "slice", "slice_in_dim", "slice_p", "sort", "sort_p", "split",
    "split_p", "sqrt", "sqrt_p", "square", "square_p", "squeeze", "stop_gradient_p", "sub", "sub_p", "tan", "tan_p",
    "tanh", "tanh_p", "transpose", "transpose_p", "xor_p",
]  # fmt: skip
