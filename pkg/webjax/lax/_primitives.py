"""The primitives and their functions that `lax` exports as they are."""

# ruff: noqa: F403, F405
from webjax.primitives import *

__all__ = [
    *("ConvDimensionNumbers", "ConvGeneralDilatedDimensionNumbers", "DotDimensionNumbers", "GatherDimensionNumbers"),
    *("GatherScatterMode", "Precision", "PrecisionLike", "RoundingMethod", "ScatterDimensionNumbers", "abs", "acos"),
    *("acosh", "add", "argmax", "argmin", "asin", "asinh", "atan", "atan2", "atanh", "bitcast_convert_type"),
    *("bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "broadcast", "broadcast_in_dim"),
    *("broadcasted_iota", "cbrt", "ceil", "clamp", "clz", "complex", "concatenate", "conj"),
    *("conv_dimension_numbers", "conv_general_dilated", "conv_general_permutations", "convert_element_type", "cos"),
    *("cosh", "cummax", "cummin", "cumprod", "cumsum", "div", "dot_general", "dynamic_slice"),
    *("dynamic_update_slice", "eq", "exp", "exp2", "expand_dims", "expm1", "floor", "gather", "ge", "gt", "imag"),
    *("integer_pow", "iota", "is_finite", "le", "log", "log1p", "logistic", "lt", "max", "min", "ne", "neg"),
    *("pad", "padtype_to_pads", "population_count", "pow", "real", "reciprocal", "reduce_and"),
    *("reduce_or", "reduce_prod", "reduce_xor", "rem", "reshape", "rev", "round"),
    *("rsqrt", "scatter", "scatter_add", "scatter_max", "scatter_min", "scatter_mul", "select", "select_n"),
    *("shift_left", "shift_right_arithmetic", "shift_right_logical", "sign", "sin", "sinh", "slice", "slice_in_dim"),
    *("sort", "split", "sqrt", "square", "squeeze", "sub", "tan", "tanh", "transpose", "abs_p", "acos_p", "acosh_p"),
    *("add_p", "and_p", "argmax_p", "argmin_p", "asin_p", "asinh_p", "atan_p", "atan2_p", "atanh_p"),
    *("bitcast_convert_type_p", "broadcast_in_dim_p", "cbrt_p", "ceil_p", "clamp_p", "clz_p", "complex_p"),
    *("concatenate_p", "conv_general_dilated_p", "convert_element_type_p", "cos_p", "cosh_p", "cummax_p"),
    *("cummin_p", "cumprod_p", "cumsum_p", "div_p", "dot_general_p", "dynamic_slice_p", "dynamic_update_slice_p"),
    *("eq_p", "exp_p", "exp2_p", "expm1_p", "floor_p", "gather_p", "ge_p", "gt_p", "imag_p", "integer_pow_p"),
    *("iota_p", "is_finite_p", "le_p", "log_p", "log1p_p", "logistic_p", "lt_p", "max_p", "min_p", "mul_p", "ne_p"),
    *("neg_p", "not_p", "optimization_barrier_p", "or_p", "pad_p", "population_count_p", "pow_p", "real_p"),
    *("reduce_and_p", "reduce_max_p", "reduce_min_p", "reduce_or_p", "reduce_prod_p", "reduce_sum_p"),
    *("reduce_window_max_p", "reduce_window_min_p", "reduce_window_sum_p", "reduce_xor_p", "rem_p", "reshape_p"),
    *("rev_p", "rsqrt_p", "scatter_p", "scatter_add_p", "scatter_max_p", "scatter_min_p", "scatter_mul_p"),
    *("select_n_p", "shift_left_p", "shift_right_arithmetic_p", "shift_right_logical_p", "sign_p", "sin_p"),
    *("sinh_p", "slice_p", "sort_p", "split_p", "sqrt_p", "square_p", "sub_p", "tan_p", "tanh_p", "transpose_p"),
    *("xor_p", "conj_p", "round_p", "stop_gradient_p"),
]
