"""The places where cases run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    host: str
    device: str
    is_default: bool = True

    @property
    def name(self) -> str:
        return f"{self.host}-{self.device}"

    @property
    def in_pyodide(self) -> bool:
        return self.host in ("chromium", "node")


TARGETS = {
    target.name: target
    for target in (
        Target("cpython", "numpy"),
        Target("chromium", "webgpu"),
        Target("chromium", "numpy"),
        Target("chromium", "wasm"),
        Target("node", "wasm", is_default=False),
        Target("node", "webgpu", is_default=False),
        # Real JAX as the subject: it shows that a case is repeatable, and tests the harness.
        Target("jax", "cpu", is_default=False),
    )
}
CHOICES = [*TARGETS, "all"]


def select_targets(names: Sequence[str]) -> list[Target]:
    """`all` stands for the default targets."""
    return [target for target in TARGETS.values() if target.name in names or ("all" in names and target.is_default)]
