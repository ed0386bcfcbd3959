"""A program's steps, over buffers that have no place yet."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from webjax.core.source import Source


class Slot:
    """A buffer. It is an input of the program, a constant, or else scratch memory that the program owns."""

    __slots__ = ("data", "nbytes", "position")

    def __init__(self, nbytes: int, position: int | None = None, data: np.ndarray | None = None) -> None:
        self.nbytes, self.position, self.data = nbytes, position, data

    @property
    def is_scratch(self) -> bool:
        return self.position is None and self.data is None


class Launch(NamedTuple):
    """Runs a `Kernel`, a `StableOrder`, or what a back end has made of them."""

    kernel: Any
    slots: Sequence[Slot]
    source: Source


class StableOrder(NamedTuple):
    """The routine that takes uint32 keys and gives the int32 positions that sort each row."""

    rows: int
    length: int


class Copy(NamedTuple):
    slots: tuple[Slot, Slot]
    """From the first to the second."""
    nbytes: int
    offsets: tuple[int, int] = (0, 0)


class Move(NamedTuple):
    """Gives the second slot the contents of the first, whose own are not needed again. Exchanging buffers does that."""

    slots: tuple[Slot, Slot]


class Loop(NamedTuple):
    blocks: tuple[list["Step"]]
    length: int
    slots: tuple[()] = ()


class While(NamedTuple):
    blocks: tuple[list["Step"], list["Step"]]
    """The condition, which leaves a boolean in the slot, and the body."""
    slots: tuple[Slot]


class Branch(NamedTuple):
    blocks: Sequence[list["Step"]]
    slots: tuple[Slot]
    """Holds the int32 number of the block to run."""


class HostCall(NamedTuple):
    call: tuple[Any, Sequence[Any], Sequence[Any]]
    """The function, and the types of its arguments and results."""
    slots: Sequence[Slot]
    """The arguments, then the results."""


Step = Launch | Copy | Move | Loop | While | Branch | HostCall
Control = Loop | While | Branch


class Program(NamedTuple):
    inputs: list[Slot]
    steps: list[Step]
    outputs: list[Slot]


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, nested ones included."""
    for step in steps:
        yield step
        for block in step.blocks if isinstance(step, Control) else ():
            yield from walk(block)
