"""Tangents are PyTorch's, or the call raises."""

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch.func import jvp

F32 = torch.float32


def test_the_tangent_on_ones_is_k():
    x, w = torch.ones(2, 32), torch.ones(4, 32)
    assert jvp(lambda x: gemmgen.linear(x, w), (x,), (x,))[1].eq(32).all()


@pytest.mark.parametrize("dtype", [F32, torch.bfloat16])
def test_every_tensor_has_its_tangent(integers, dtype):
    shapes = [(2, 1, 5, 8), (3, 8, 6), (6,), (5, 6)]
    primals, tangents = (tuple(integers(*shape, dtype=dtype) for shape in shapes) for _ in range(2))

    def ours(a, b, bias, r):
        return gemmgen.matmul(a, b, alpha=2, epilogue=[{"bias": bias}, {"residual": r}])

    expected = jvp(lambda a, b, bias, r: 2 * a @ b + bias + r, primals, tangents)
    assert all(map(torch.equal, jvp(ours, primals, tangents), expected))
    with forward_ad.dual_level():
        dual = ours(*primals[:2], forward_ad.make_dual(primals[2], tangents[2]), primals[3])
        assert torch.equal(forward_ad.unpack_dual(dual).tangent, tangents[2].expand_as(dual))


def test_tangents_of_tangents(integers):
    x, u, v = (integers(4, 4, dtype=F32) for _ in range(3))

    def second(multiply):
        return jvp(lambda y: jvp(lambda z: multiply(z, z), (y,), (u,))[1], (x,), (v,))[1]

    assert torch.equal(second(gemmgen.matmul), second(torch.matmul))


def test_the_op_itself_and_a_swapped_layer(integers):
    x, w = integers(1, 2, 8, dtype=F32), integers(1, 8, 4, dtype=F32)
    rest = ([], None, None, None, [], [], [], [], F32, 1.0, 0, "")
    assert torch.equal(jvp(lambda x: torch.ops.gemmgen.gemm(x, w, *rest), (x,), (x,))[1], x @ w)
    layer = gemmgen.Linear(8, 4)
    tangent = jvp(layer, (x,), (x,))[1]
    torch.testing.assert_close(tangent, F.linear(x, layer.weight))
    torch.testing.assert_close(
        *(torch.autograd.grad(y.sum(), layer.weight) for y in (tangent, F.linear(x, layer.weight)))
    )


def test_a_missing_tangent_says_so(integers):
    x, w, scale = integers(2, 8), integers(4, 8), torch.ones(1)
    with pytest.raises(NotImplementedError, match="derivative for the step 'relu'"):
        jvp(lambda x: gemmgen.linear(x, w, epilogue="relu"), (x,), (x,))
    with pytest.raises(NotImplementedError, match="derivative for FP8 or scales"):
        jvp(lambda s: gemmgen.linear(x, w, weight_scale=s), (scale,), (scale,))
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="records a gradient"):
        gemmgen.linear(forward_ad.make_dual(x, x), w.requires_grad_())
