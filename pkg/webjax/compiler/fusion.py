"""Fusion: puts roots into as few kernels as possible, in one pass.

A root may join the kernel of a root that it reads if each thread would read only what that same thread computes.
That is decided on the indices, so it does not matter which reshapes and transposes stand between the two.
"""

from collections import defaultdict
from typing import Any

from webjax.compiler import index as ix
from webjax.compiler.bodies import Task, tasks_of
from webjax.compiler.graph import IN_MEMORY, OPAQUE, UPDATES, Graph, Node, storage_of, underlying
from webjax.compiler.index import Index
from webjax.compiler.kernel import CODE_SIZES, Body, Kernel, Op, Operand, Store, dependencies, values_in
from webjax.compiler.roots import choose_roots

_MAX_OPS = 1200
_LAUNCH_BOUND = 1 << 16
"""Below this many elements a kernel's time is its launch, so unrelated work may as well share one."""
_HOST_FILL_BYTES = 1024

Binding = dict[Any, Index]


class Group:
    """The tasks of one kernel, or one opaque node."""

    def __init__(self, node: Node, schedule: str, sizes: tuple[int, ...]) -> None:
        self.node, self.schedule, self.sizes = node, schedule, sizes
        self.members: list[tuple[Task, Binding]] = []
        """Each task, with its variables in terms of the group's."""
        self.places: dict[Node, Index] = {}
        """Which element of each whole member a thread computes."""
        self.reads: set[Node] = set()
        self.writes: set[Node] = set()
        self.op_count = 0
        self.rank = 0
        self.has_readers = False

    def kernel(self) -> tuple[Kernel, list[Node]]:
        """The kernel, and the node behind each of its operands."""
        body, results, slots, stores = Body(), dict[Node, int](), dict[Node, int](), []
        for task, binding in self.members:
            renamed: dict[Any, Any] = dict(binding)
            stored = {task.store.value, task.store.guard, *values_in(task.store.index)}
            for number in dependencies(task.ops, [value for value in stored if value is not None]):
                name, dtype, args, attr, index = task.ops[number]
                if name == "load" and attr in results:
                    renamed[number] = results[attr]
                    continue
                attr = slots.setdefault(attr, len(slots)) if name == "load" else attr
                index = index and ix.substitute(index, renamed)
                renamed[number] = body.add(Op(name, dtype, tuple([renamed[arg] for arg in args]), attr, index))
            node, index, value, guard, combine = task.store
            if task.whole:
                results[node] = renamed[value]
            if node in self.writes:
                slot = slots.setdefault(node, len(slots))
                stores.append(Store(slot, ix.substitute(index, renamed), renamed[value], renamed.get(guard), combine))
        operands = tuple(Operand(node.dtype, node.size, node in self.writes) for node in slots)
        return Kernel(self.schedule, self.sizes, operands, tuple(body.ops), tuple(stores)), list(slots)


def _code_size(task: Task) -> int:
    return sum([CODE_SIZES.get(op.name, 1) for op in task.ops])


def is_filled_by_host(node: Node) -> bool:
    """A small array of one value needs no kernel."""
    return not node.size or (node.nbytes <= _HOST_FILL_BYTES and underlying(node).op == "literal")


def fuse(graph: Graph) -> tuple[list[Group], list[Node]]:
    """The groups in an order in which they can run, and all roots."""
    roots, buffers, large = choose_roots(graph)
    known = set(roots)
    tasks = {
        node: [] if node.op in OPAQUE else tasks_of(node, known)
        for node in roots
        if node.op not in IN_MEMORY and not is_filled_by_host(node)
    }
    fuser = _Fuser(graph.target.max_buffers, buffers, large)
    for task in (task for own in tasks.values() for task in own):
        for source, _ in task.loads:
            fuser.readers[source].add(task)
    for node, own in tasks.items():
        if node.op in OPAQUE or node.op in UPDATES:
            fuser.isolate(node, own)
        else:
            for task in own:
                fuser.place(task)
    return sorted(fuser.groups, key=lambda group: group.rank), roots


class _Fuser:
    def __init__(self, max_buffers: int, buffers: set[Node], large: set[Node]) -> None:
        self.max_buffers, self.buffers, self.large = max_buffers, buffers, large
        self.groups: list[Group] = []
        self.readers: defaultdict[Node, set[Task]] = defaultdict(set)
        """The tasks that read a node from memory, unless they come to join its group."""
        self.writers: defaultdict[Node, list[Group]] = defaultdict(list)
        self.latest: dict[tuple[str, tuple[int, ...]], Group] = {}
        self.clock = 0

    def run_last(self, group: Group) -> Group:
        self.clock += 1
        group.rank = self.clock
        return group

    def start(self, node: Node, schedule: str, sizes: tuple[int, ...]) -> Group:
        self.groups.append(self.run_last(Group(node, schedule, sizes)))
        return self.groups[-1]

    def producers(self, nodes: Any) -> list[Group]:
        found = {group for node in nodes for group in self.writers[node.inputs[0] if node.op == "result" else node]}
        return sorted(found, key=lambda group: -group.rank)

    def isolate(self, node: Node, tasks: list[Task]) -> None:
        """Gives `node` a group that nothing joins, except that updates of slices may go side by side."""
        reads = {*map(storage_of, node.inputs[:1] if tasks else node.inputs), *[x for t in tasks for x, _ in t.loads]}
        group = self.groups[-1] if node.op == "update_slice" and self.groups else None
        if group is None or not self.can_also_update(group, tasks[0], reads):
            group = self.start(node, *((tasks[0].schedule, tasks[0].sizes) if tasks else ("opaque", ())))
        group.members += [(task, {}) for task in tasks]
        group.reads |= reads
        group.writes, group.op_count = group.writes | {node}, _MAX_OPS
        for producer in self.producers(reads):
            producer.has_readers = True
        self.writers[node].append(group)

    def can_also_update(self, group: Group, task: Task, reads: set[Node]) -> bool:
        """The group must be the last to run, and neither update may read what the other overwrites."""
        if group.node.op != "update_slice" or group.rank != self.clock or group.sizes != task.sizes:
            return False
        overwritten, bound = {storage_of(x.inputs[0]) for x in (task.node, *group.writes)}, group.reads | reads
        return (
            not (reads & group.writes or reads & group.reads & overwritten)
            and len(bound) + len(bound & self.large) <= self.max_buffers
            and sum(len(member.ops) for member, _ in group.members) + len(task.ops) <= _MAX_OPS
        )

    def place(self, task: Task) -> None:
        sources = {source for source, _ in task.loads}
        producers = self.producers(sources)
        # A group can wait for the task's other inputs as long as nothing has been scheduled to read it.
        candidates = [group for group in producers if group is producers[0] or not group.has_readers]
        sibling = self.latest.get((task.schedule, task.sizes))
        if sibling is not None and sibling not in producers and task.schedule in ("map", "row"):
            related = task.node in sibling.writes or any(x.size >= task.node.size for x in sources & sibling.reads)
            if (related or task.node.size * task.sizes[-1] ** (task.schedule == "row") <= _LAUNCH_BOUND) and (
                not producers or sibling.rank > producers[0].rank
            ):
                candidates.append(sibling)
        group = next((group for group in candidates if self.join(group, task, sources)), None)
        if group is None:
            group = self.start(task.node, task.schedule, task.sizes)
            self.admit(group, task, {}, sources, {task.node})
        elif producers and group.rank < producers[0].rank:
            self.run_last(group)
        for producer in producers:
            producer.has_readers |= producer is not group
        self.latest[group.schedule, group.sizes] = group

    def admit(self, group: Group, task: Task, binding: Binding, sources: set[Node], writes: set[Node]) -> None:
        for source in sources:
            if source in group.places:
                self.readers[source].discard(task)
        group.members.append((task, binding))
        group.reads |= sources - group.places.keys()
        group.writes, group.op_count = writes, group.op_count + _code_size(task)
        if task.whole:
            group.places[task.node] = ix.substitute(task.store.index, binding)
        self.writers[task.node].append(group)

    def join(self, group: Group, task: Task, sources: set[Node]) -> bool:
        if group.op_count + _code_size(task) > _MAX_OPS or group.schedule == "opaque":
            return False
        inside = [(source, index) for source, index in task.loads if source in group.places]
        # A piece of an assembled array may be any thread's, so it cannot be read in the kernel that writes it.
        if any(source in group.writes and source not in group.places for source in sources):
            return False
        writes = {x for x in group.writes if x in self.buffers or x not in group.places or self.readers[x] - {task}} | {
            task.node
        }
        bound = group.reads | (sources - group.places.keys()) | writes
        if len(bound) + len(bound & self.large) > self.max_buffers:
            return False
        places, binding, regrouped = group.places, None, None
        if task.schedule == "map":
            binding = _bind_map(group, task, inside)
        elif task.schedule == "row" and group.schedule == "row" and task.sizes == group.sizes:
            binding = {}
        elif task.schedule == "row" and group.schedule == "map" and inside:
            binding, regrouped = {}, _map_as_rows(group, task, *inside[0])
            if regrouped is None:
                return False
            places = {node: ix.substitute(place, regrouped) for node, place in places.items()}
        if binding is None or any(ix.substitute(index, binding) != places[source] for source, index in inside):
            return False
        if regrouped is not None:
            whole = ix.variable("i", group.sizes[0])
            group.members = [(t, {"i": ix.substitute(b.get("i", whole), regrouped)}) for t, b in group.members]
            self.latest.pop((group.schedule, group.sizes), None)
            group.schedule, group.sizes, group.places = task.schedule, task.sizes, places
        self.admit(group, task, binding, sources, writes)
        return True


def _bind_map(group: Group, task: Task, inside: list[tuple[Node, Index]]) -> Binding | None:
    """Which element of a map each thread of the group would have to compute."""
    (size,) = task.sizes
    own = ix.variable("i", size)
    if not inside:
        return {} if group.schedule == "map" and group.sizes == task.sizes else None
    source, index = max(inside, key=lambda load: load[0].size)
    place = None
    if source.size == size:
        place = ix.solve(index, own, group.places[source])
    elif group.schedule == "row" and (source.size, size) == (group.sizes[0], source.size * group.sizes[1]):
        columns, rest = group.sizes[1], ix.complement(index, own)
        if rest is not None:
            wanted = ix.combine((group.places[source], columns), (ix.variable("column", columns), 1))
            place = ix.solve(ix.combine((index, columns), (rest, 1)), own, wanted)
    return None if place is None else {"i": place}


def _map_as_rows(group: Group, task: Task, source: Node, index: Index) -> Binding | None:
    """A map group's variable in terms of the rows and columns of a reduction that reads each of its elements once."""
    (size,), (rows, columns) = group.sizes, task.sizes
    if size != rows * columns:
        return None
    flat = ix.variable("i", size)
    read = ix.substitute(index, dict(zip(("row", "column"), ix.unravel(flat, task.sizes), strict=True)))
    place = ix.solve(group.places[source], flat, index) if ix.solve(read, flat, flat) else None
    return None if place is None else {"i": place}
