"""Counts the instructions of a kernel, and of its main loop."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise

from .common import AuditError, Counts, Instruction, KernelCounts, Kind

# A listing is machine code in order: instructions, and the labels between them.
Listing = Iterable[Instruction | str]


class FlowGraph:
    def __init__(self, listing: Listing) -> None:
        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for item in listing:
            if isinstance(item, str):
                self.labels[item] = len(self.code)
            else:
                self.code.append(item)
        if not self.code:
            raise AuditError("a kernel's machine code could not be read")

    def successors(self, at: int) -> list[int]:
        instruction = self.code[at]
        indices = [at + 1] if instruction.falls_through else []
        if instruction.branches_to:
            indices.append(self.labels[instruction.branches_to])
        return [index for index in indices if index < len(self.code)]

    def blocks(self) -> list[range]:
        """Returns the basic blocks, which have no label or branch inside."""
        ends = {at + 1 for at in range(len(self.code)) if self.successors(at) != [at + 1]}
        edges = sorted({0, *ends, *self.labels.values()})
        return [range(start, stop) for start, stop in pairwise(edges)]

    def shortest_iteration(self, start: int) -> list[int]:
        """Returns the shortest path from an instruction back to itself, or none outside a loop."""
        came_from: dict[int, int] = {}
        waiting = deque([start])
        while waiting and start not in came_from:
            at = waiting.popleft()
            for index in self.successors(at):
                if index not in came_from:
                    came_from[index] = at
                    waiting.append(index)
        if start not in came_from:
            return []
        iteration = [came_from[start]]
        while iteration[-1] != start:
            iteration.append(came_from[iteration[-1]])
        return iteration

    def longest_iteration(self, start: int, loop: range) -> list[int]:
        """Returns the longest path back to `start` that stays in `loop` and repeats nothing."""
        block_at = {block.start: block for block in self.blocks()}
        paths: dict[int, list[int]] = {}

        def path_back(at: int) -> list[int]:
            if at not in paths:
                paths[at] = []  # It is a dead end while being explored, which cuts inner loops.
                indices = [index for index in self.successors(block_at[at][-1]) if index in loop]
                rest = max((path_back(p) for p in indices if p != start), key=len, default=[])
                paths[at] = [*block_at[at], *rest] if rest or start in indices else []
            return paths[at]

        return path_back(start)

    def count(self, indices: Iterable[int]) -> Counts:
        code = [self.code[at] for at in indices]
        kinds = [instruction.kind for instruction in code]
        wide = [instruction.kind for instruction in code if instruction.is_wide]
        return Counts(
            instructions=len(kinds),
            fmas=kinds.count(Kind.FMA),
            loads=kinds.count(Kind.LOAD),
            stores=kinds.count(Kind.STORE),
            barriers=kinds.count(Kind.BARRIER),
            wide_loads=wide.count(Kind.LOAD),
            wide_stores=wide.count(Kind.STORE),
        )


def count_instructions(listing: Listing) -> KernelCounts:
    """The main loop is the one around the block with the most FMAs of any that is in a loop."""
    graph = FlowGraph(listing)
    whole = graph.count(range(len(graph.code)))
    fmas = {block: graph.count(block).fmas for block in graph.blocks()}
    for block in sorted(fmas, key=lambda block: -fmas[block]):
        if fmas[block] and (shortest := graph.shortest_iteration(block.start)):
            longest = graph.longest_iteration(block.start, range(min(shortest), max(shortest) + 1))
            return KernelCounts(whole, (graph.count(shortest), graph.count(longest)))
    return KernelCounts(whole, ())
