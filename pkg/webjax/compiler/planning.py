"""From a graph to steps: gives each stored root a slot, and updates a slot in place when its old value is dead."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from webjax.compiler.fusion import Group, fuse, is_filled_by_host
from webjax.compiler.graph import UPDATES, Graph, Node, Target, literal_value, storage_of, underlying
from webjax.compiler.lowering import lower
from webjax.compiler.steps import Branch, Copy, HostCall, Launch, Loop, Move, Program, Slot, StableOrder, Step, While
from webjax.core import host
from webjax.core.jaxpr import Jaxpr


def plan(jaxpr: Jaxpr, target: Target, donated: Collection[int] = ()) -> Program:
    graph = lower(jaxpr, target)
    inputs = [Slot(node.nbytes, position) for position, node in enumerate(graph.inputs)]
    planner = _Planner(graph, inputs, [inputs[position] for position in donated])
    return Program(inputs, planner.steps, planner.outputs)


def _constant(node: Node) -> Slot:
    if node.op == "constant":
        values = node.attr
    else:
        values = host.hold(np.full(node.size, literal_value(underlying(node).attr) if node.size else 0), node.dtype)
    return Slot(node.nbytes, data=host.to_bytes(values, node.dtype))


class _Planner:
    """Plans one graph. It may overwrite the slots that it makes, and the inputs in `lent`."""

    def __init__(self, graph: Graph, inputs: Sequence[Slot], lent: Collection[Slot] = ()) -> None:
        groups, roots = fuse(graph)
        self.steps: list[Step] = []
        self.owned = set(lent)
        self.slots = dict(zip(graph.inputs, inputs, strict=True))
        self.results: dict[Node, list[Node]] = {}
        for node in roots:
            if node.op == "result" and node.size:
                self.results.setdefault(node.inputs[0], []).append(node)
            elif node.op == "constant" or (node.op != "input" and is_filled_by_host(node)):
                self.slots[node] = _constant(node)
        outputs = list(map(storage_of, graph.outputs))
        self.uses = Counter([*outputs, *[node for group in groups for node in group.reads]])
        # The same slot under two names cannot be overwritten through either.
        self.owned -= {slot for slot, count in Counter(inputs).items() if count > 1}
        for group in groups:
            if group.schedule == "opaque":
                self.opaque(group.node)
            else:
                self.launch(group)
            self.uses.subtract(group.reads)
        self.outputs = [self.slots[node] for node in outputs]

    def new(self, nbytes: int) -> Slot:
        slot = Slot(nbytes)
        self.owned.add(slot)
        return slot

    def copy(self, slot: Slot) -> Slot:
        fresh = self.new(slot.nbytes)
        self.steps.append(Copy((slot, fresh), slot.nbytes))
        return fresh

    def take(self, node: Node, allowed: bool = True) -> Slot:
        """A slot with the value of `node` that the current step may overwrite."""
        slot = self.slots[node]
        return slot if allowed and slot in self.owned and self.uses[node] == 1 else self.copy(slot)

    def launch(self, group: Group) -> None:
        kernel, nodes = group.kernel()
        for task, _ in group.members if group.node.op in UPDATES else ():
            target = storage_of(task.node.inputs[0])
            self.slots[task.node] = self.take(target, target not in nodes)
        for node in nodes:
            if node not in self.slots:
                self.slots[node] = self.new(node.nbytes)
        self.steps.append(Launch(kernel, [self.slots[node] for node in nodes], group.node.source))

    def opaque(self, node: Node) -> None:
        operands = list(map(storage_of, node.inputs))
        slots = [self.slots[operand] for operand in operands]
        if node.op == "barrier":
            results = slots
            self.owned -= set(slots)
        elif node.op == "stable_order":
            results = [self.new(operands[0].nbytes)]
            self.steps.append(Launch(StableOrder(*node.inputs[0].shape), [*slots, *results], node.source))
        elif node.op == "attention":
            results = [self.new(nbytes) for nbytes in node.attr.result_bytes]
            self.steps.append(Launch(node.attr, [*slots, *results], node.source))
        elif node.op == "host_call":
            results = [self.new(aval.size * aval.dtype.itemsize) for aval in node.attr[2]]
            self.steps.append(HostCall(node.attr, [*slots, *results]))
        elif node.op == "cond":
            results = [self.new(output.nbytes) for output in node.attr[0].outputs]
            blocks = [_Planner(branch, slots[1:]).deliver(results) for branch in node.attr]
            self.steps.append(Branch(blocks, (slots[0],)))
        else:
            results = self.loop(node, operands, slots)
        for result in self.results.get(node, ()):
            self.slots[result] = results[result.attr]

    def loop(self, node: Node, operands: list[Node], slots: list[Slot]) -> list[Slot]:
        body: Graph = node.attr[0]
        first_carry, first_const = len(slots) - len(body.outputs), len(slots) - len(body.inputs)
        # A carry changes buffers as the loop runs, which the program's own inputs must not.
        carry = [self.take(x, operands.count(x) == 1 and self.slots[x].is_scratch) for x in operands[first_carry:]]
        steps = _Planner(body, [*slots[first_const:first_carry], *carry], carry).deliver(carry)
        if node.op == "loop":
            self.steps.append(Loop((steps,), node.attr[1]))
        else:
            condition = _Planner(node.attr[1], [*slots[:first_const], *carry])
            self.steps.append(While((condition.steps, steps), (condition.outputs[0],)))
        return carry

    def deliver(self, destinations: Sequence[Slot]) -> list[Step]:
        """The steps, followed by those that put the outputs into `destinations`."""
        moves, claimed = [], set(destinations)
        for output, destination in zip(self.outputs, destinations, strict=True):
            if output is not destination and destination.nbytes:
                fresh = output if output in self.owned and output not in claimed else self.copy(output)
                claimed.add(fresh)
                moves.append(Move((fresh, destination)))
        return [*self.steps, *moves]
