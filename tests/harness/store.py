"""The oracle's cache. Each file is named by a hash of what it depends on, and appears whole or not at all."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .loader import family_path
from .names import API_LIST, TESTS

JAX_VERSION = "0.10.2"
CACHE = TESTS.parent / ".cache" / "oracle"
# Cases are tiny, so compiling is all that real JAX spends. Without excess precision, jit rounds as eager does.
XLA_FLAGS = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true --xla_cpu_use_fusion_emitters=false "
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_parallel_codegen_split_count=1 --xla_allow_excess_precision=false"
)

# The modules that decide what an answer holds.
_LOGIC = ("encoding", "modes", "oracle", "reach", "specs")
# Those that also decide what a listing holds.
_LISTING = ("fingerprint", "loader", "table")


def _digest(paths: Iterable[Path], *texts: str) -> str:
    return hashlib.sha256(b"\0".join([*map(str.encode, texts), *map(Path.read_bytes, paths)])).hexdigest()[:32]


def _modules(*names: str) -> list[Path]:
    return [TESTS / "harness" / f"{name}.py" for name in names]


@functools.cache
def logic_digest() -> str:
    return _digest([*_modules(*_LOGIC), API_LIST], JAX_VERSION, XLA_FLAGS)


@functools.cache
def helpers_digest() -> str:
    return _digest(sorted((TESTS / "cases").glob("_*.py")))


def listing_path(family: str) -> Path:
    digest = _digest([family_path(family), *_modules(*_LISTING)], family, logic_digest(), helpers_digest())
    return CACHE / "listings" / f"{digest}.json"


def answer_path(key: str) -> Path:
    return CACHE / "answers" / f"{key}.json"


def signatures_path() -> Path:
    return CACHE / f"signatures-{_digest([*_modules('signatures'), API_LIST], JAX_VERSION)}.json"


def write(path: Path, data: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.partial")
    partial.write_text(json.dumps(data), encoding="utf-8")
    partial.replace(path)


def read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
