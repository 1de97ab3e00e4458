import itertools

import gemmgen
import pytest
import torch
from gemmgen import _native

NAN = float("nan")
MAY_BE_SCALAR = pytest.mark.filterwarnings("ignore:gemmgen. only the scalar kernel")


def ends_of(*sizes):
    return torch.tensor(list(itertools.accumulate(sizes)), dtype=torch.int32)


def spans(ends):
    return [slice(*pair) for pair in itertools.pairwise([0, *ends.tolist()])]


def by_loop(a, b, ends):
    a, b = a.double(), b.double()
    if a.dim() == b.dim():
        return torch.stack([a[:, span] @ b[span] for span in spans(ends)])
    if a.dim() == 3:
        return by_loop(b.mT, a.mT, ends).mT
    parts = [a[span] @ each for span, each in zip(spans(ends), b, strict=True)]
    return torch.cat([*parts, a.new_zeros(len(a) - int(ends[-1]), b.shape[2])])


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, pytest.param(torch.float32, marks=MAY_BE_SCALAR)]
)
@pytest.mark.parametrize(
    "shapes", [((40, 24), (4, 24, 16)), ((16, 40), (40, 24)), ((4, 16, 24), (24, 40))]
)
def test_each_form_and_its_gradients_match_a_loop(integers, shapes, dtype):
    ends = ends_of(0, 17, 1, 15)
    for turned in itertools.product([False, True], repeat=2):
        pair = [integers(*shape, dtype=dtype) for shape in shapes]
        pair = [t.mT.contiguous().mT if turn else t for t, turn in zip(pair, turned, strict=True)]
        pair = [each.requires_grad_() for each in pair]
        got, wanted = gemmgen.grouped_mm(*pair, offs=ends), by_loop(*pair, ends)
        assert torch.equal(got, wanted.to(dtype))
        grad = integers(*got.shape, dtype=dtype)
        for ours, right in zip(
            torch.autograd.grad(got, pair, grad),
            torch.autograd.grad(wanted, pair, grad.double()),
            strict=True,
        ):
            assert torch.equal(ours, right)


def test_two_batches_need_no_offsets(integers):
    a, b = integers(3, 5, 16), integers(3, 16, 8)
    assert torch.equal(gemmgen.grouped_mm(a, b, out_dtype=torch.float32), a.float() @ b.float())


def test_sizes_that_are_no_multiple_of_anything(integers):
    a, b, ends = integers(131, 13), integers(3, 13, 7), ends_of(1, 0, 130)
    assert torch.equal(gemmgen.grouped_mm(a, b, offs=ends), by_loop(a, b, ends).bfloat16())


def test_empty_experts_and_spare_rows_give_zeros():
    a = torch.ones(16, 16, dtype=torch.bfloat16)
    a[8:] = NAN
    b = torch.ones(3, 16, 16, dtype=torch.bfloat16)
    b[1] = NAN
    d = gemmgen.grouped_mm(a.requires_grad_(), b.requires_grad_(), offs=ends_of(4, 0, 4))
    assert d[:8].eq(16).all() and d[8:].eq(0).all()
    d.backward(torch.where(torch.arange(16)[:, None] < 8, 1.0, NAN).expand(16, 16).bfloat16())
    assert [each.unique().tolist() for each in b.grad] == [[4], [0], [4]]
    assert a.grad[:8].eq(16).all() and a.grad[8:].eq(0).all()


def test_the_weights_gradient_of_unaligned_groups():
    sizes = torch.tensor([5, 7, 9, 11])
    grad = torch.arange(1, 5).repeat_interleave(sizes)[:, None].expand(-1, 16).bfloat16()
    d = gemmgen.grouped_mm(grad.mT, torch.ones_like(grad), offs=sizes.cumsum(0).int())
    assert [each.unique().tolist() for each in d] == [[5], [14], [27], [44]]


def test_a_bias_reaches_only_its_own_rows(integers):
    a, b, bias = integers(9, 8), integers(3, 8, 8), integers(3, 8).requires_grad_()
    ends = ends_of(2, 0, 5)
    d = gemmgen.grouped_mm(a, b, offs=ends, bias=bias)
    rows = torch.cat([bias[[0, 0, 2, 2, 2, 2, 2]], torch.zeros(2, 8)])
    assert torch.equal(d, (by_loop(a, b, ends) + rows).bfloat16())
    d.sum().backward()
    assert bias.grad[:, 0].tolist() == [2, 0, 5]


def test_no_rows_give_no_output_and_a_zero_gradient(integers):
    b = integers(2, 8, 8).requires_grad_()
    d = gemmgen.grouped_mm(integers(0, 8), b, offs=ends_of(0, 0))
    d.sum().backward()
    assert d.shape == (0, 8) and b.grad.eq(0).all()


def test_ends_out_of_order_or_range_are_clamped(integers):
    a, b = integers(20, 8), integers(4, 8, 8)
    wild = torch.tensor([-5, 9, 3, 2**31 - 1], dtype=torch.int32)
    assert torch.equal(
        gemmgen.grouped_mm(a, b, offs=wild), by_loop(a, b, ends_of(0, 9, 0, 11)).bfloat16()
    )


def test_a_graph_follows_later_groups(gpu):
    a, ends = torch.ones(16, 16, dtype=torch.bfloat16), ends_of(8, 8)
    b = torch.arange(1, 3)[:, None, None].expand(2, 16, 16).bfloat16()
    gemmgen.grouped_mm(a, b, offs=ends)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        d = gemmgen.grouped_mm(a, b, offs=ends)
    for first in 1, 0:
        ends[0] = first
        graph.replay()
        assert d[:first].eq(16).all() and d[first:].eq(32).all()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda a, b, e: (a[0], b, e), ValueError, r"mat_a is \[8\]"),
        (lambda a, b, e: (a, b[:, :4], e), ValueError, "mat_a has 8 columns, but mat_b 4 rows"),
        (lambda a, b, e: (a, b.half(), e), TypeError, "mat_b torch.float16"),
        (lambda a, b, e: (a.double(), b, e), TypeError, "mat_a is torch.float64"),
        (lambda a, b, e: (a, b, e.long()), TypeError, "offs is torch.int64"),
        (lambda a, b, e: (a, b, e[:1]), ValueError, r"offs is \[1\]; it must be \[2\]"),
        (lambda a, b, e: (a, b, None), TypeError, "offs must be a tensor"),
        (lambda a, b, e: (a, b, e.to("meta")), ValueError, "offs is on meta"),
    ],
)
def test_a_mistake_is_named(integers, change, error, message):
    a, b, ends = change(integers(4, 8), integers(2, 8, 8), ends_of(2, 2))
    with pytest.raises(error, match=message):
        gemmgen.grouped_mm(a, b, offs=ends)


def test_the_operator_is_sound(integers):
    a, ends = integers(8, 8), ends_of(3, 5)
    for b in integers(2, 8, 16), integers(8, 16):
        torch.library.opcheck(_native.grouped, (a, b, ends, None, None, 3, 0))
    with pytest.raises(RuntimeError, match="b has a shape"):
        _native.grouped(a, integers(1, 8, 16), ends, None, None, 3, 0)
