"""How torch.matmul's leading dimensions become one batch, with no operand repeated."""

import math
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Batches:
    """Each of the product's leading dimensions, the rows included, is in one of the three lists."""

    leading: tuple[int, ...]
    looped: list[int]  # A call for each index.
    batched: list[int]
    rows: list[int]

    def count(self, dims: list[int]) -> int:
        return math.prod([self.leading[dim] for dim in dims])

    def part(self, tensor: torch.Tensor, index: list[int], by_rows: bool) -> torch.Tensor:
        """For one call: [batch, rows, ...], or without `by_rows`, [batch, ...]."""
        rank = len(self.leading)
        if self.looped or self.batched + self.rows != list(range(rank)):
            order = [*self.looped, *self.batched, *self.rows, *range(rank, tensor.dim())]
            tensor = tensor.permute(order)[tuple(index)]
        lead = [self.count(self.batched), self.count(self.rows)][: 1 + by_rows]
        return tensor.reshape(*lead, *tensor.shape[rank - len(index) :])

    def indices(self) -> list[list[int]]:
        found: list[list[int]] = [[]]
        for dim in self.looped:
            found = [[*index, i] for index in found for i in range(self.leading[dim])]
        return found

    def join(self, outputs: list[torch.Tensor]) -> torch.Tensor:
        order = self.looped + self.batched + self.rows
        whole = torch.stack(outputs) if self.looped else outputs[0]
        whole = whole.reshape(*[self.leading[dim] for dim in order], whole.shape[-1])
        if order == sorted(order):
            return whole
        return whole.permute(*[order.index(dim) for dim in range(len(order))], -1).contiguous()


def arrange(a: torch.Tensor, b: torch.Tensor, may_fold: bool) -> Batches:
    """Dimensions in which only `a` varies are more rows. A spec's M is the caller's, though."""
    if b.dim() == 2:
        return Batches(tuple(a.shape[:-1]), [], [], list(range(a.dim() - 1)))
    sizes = tuple(torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    of_a, of_b = ((1,) * (len(sizes) - len(t.shape[:-2])) + tuple(t.shape[:-2]) for t in (a, b))
    leading, dims = (*sizes, *a.shape[-2:-1]), range(len(sizes))
    only_a = [dim for dim in dims if of_b[dim] != sizes[dim]]
    only_b = [dim for dim in dims if of_a[dim] != sizes[dim]]
    shared = [dim for dim in dims if dim not in only_a + only_b]
    rows = [*(only_a if may_fold else []), *range(len(sizes), len(leading))]
    # One stride, which may be 0, walks only dimensions of one kind. The largest kind gets it.
    unarranged = Batches(leading, [], [], rows)
    batched = shared
    for kind in only_b, [] if may_fold else only_a:
        if unarranged.count(kind) > unarranged.count(batched):
            batched = kind
    rest = [dim for dim in dims if dim not in batched + rows]
    if unarranged.count(rest) <= 1:
        return Batches(leading, [], sorted(batched + rest), rows)
    return Batches(leading, rest, batched, rows)
