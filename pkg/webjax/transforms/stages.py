"""A jitted function, ahead of its call: traced, lowered and compiled for one signature."""

from typing import Any

from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr
from webjax.core.tree import tree_leaves
from webjax.runtime.dispatch import executable, run_jaxpr
from webjax.transforms.arguments import input_avals
from webjax.transforms.jit import Jitted, Traced, refuse_options


class Staged:
    """A jitted function, traced for one signature."""

    def __init__(self, lowered: "Lowered") -> None:
        self._lowered, self.out_info = lowered, lowered.out_info

    @property
    def jaxpr(self) -> Jaxpr:
        return self._lowered._traced.closed()

    def lower(self, *, lowering_platforms: Any = None) -> "Lowered":
        if lowering_platforms is not None:
            raise NotImplementedError("lower: a function is lowered for the device that it will run on.")
        return self._lowered


class Lowered:
    """A jitted function, fixed to one signature and device."""

    def __init__(self, jitted: Jitted, traced: Traced, device: Any) -> None:
        self._jitted, self._traced, self._device = jitted, traced, device
        self.out_info = traced.out_info

    def as_text(self, dialect: str | None = None) -> str:
        """The generated kernels and their steps, or the jaxpr on the numpy device. `dialect="wgsl"` works anywhere."""
        if dialect == "wgsl":
            from webjax.runtime.plans import portable_text

            return portable_text(self._traced.jaxpr)
        if dialect is not None:
            raise ValueError(f"as_text: the dialect is None, for this device's code, or 'wgsl'. Got {dialect!r}.")
        return str(self._device.describe(self._traced.jaxpr))

    def cost_analysis(self) -> dict[str, float]:
        """An estimate of the arithmetic, under "flops"."""
        from webjax.transforms.cost import count_flops

        return {"flops": float(count_flops(self._traced.jaxpr))}

    def compile(self, compiler_options: Any = None) -> "Lowered":
        """Compiles now. The result takes the dynamic arguments only."""
        refuse_options(compiler_options)
        executable(self._traced.jaxpr, self._device, self._traced.donated)
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        jaxpr, consts, out_tree, donated, _ = self._traced
        leaves = tree_leaves((args, kwargs))
        expected, got = jaxpr.in_avals[len(consts) :], input_avals(leaves, "a compiled function")
        if len(got) != len(expected) or not all(map(ShapedArray.matches, expected, got)):
            raise TypeError(
                f"This function was compiled for ({', '.join(map(str, expected))}), got ({', '.join(map(str, got))})."
            )
        return out_tree.unflatten(run_jaxpr(jaxpr, consts + leaves, donated, self._jitted._device))
