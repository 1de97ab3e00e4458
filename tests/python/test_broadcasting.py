"""Every step's input, held against PyTorch's own broadcasting."""

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

F32 = torch.float32
SEEDED = settings(
    max_examples=400,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# Few sizes, so that dimensions are often equal and one can pass for another.
SIZES = st.sampled_from([1, 2, 2, 3])


def some_ones(draw, shape):
    """A shape that broadcasts to this one."""
    return tuple(
        draw(st.sampled_from([1, size, size])) for size in shape[draw(st.integers(0, len(shape))) :]
    )


@st.composite
def operand_shapes(draw):
    m, n, k = draw(SIZES), 2 * draw(SIZES) if draw(st.booleans()) else draw(SIZES), 5
    batches = tuple(draw(st.lists(SIZES, max_size=3)))
    a = (k,) if draw(st.integers(0, 4)) == 0 else (*some_ones(draw, batches), m, k)
    b = (k,) if draw(st.integers(0, 3)) == 0 else (*some_ones(draw, batches), k, n)
    return a, b


@SEEDED
@given(data=st.data(), shapes=operand_shapes())
def test_step_inputs_broadcast_as_in_pytorch(integers, data, shapes):
    a, b = (integers(*shape, dtype=F32) for shape in shapes)
    expected, epilogue, exact = a @ b, [], True
    names = st.sampled_from(["bias", "residual", "scale_rows", "scale_columns", "swiglu"])
    for name in data.draw(st.lists(names, min_size=1, max_size=3)):
        if name == "swiglu":
            if b.dim() > 1 and b.shape[-1] % 2 == 0 and exact:
                gate, up = expected.chunk(2, -1)
                expected, exact = F.silu(gate) * up, False
                epilogue.append(name)
            continue
        shape = some_ones(data.draw, expected.shape)
        rows = shape[:-1] if b.dim() > 1 else shape
        if name == "scale_rows" and b.dim() > 1 and shape:
            shape = (*rows, 1)
        if name == "scale_columns":
            shape = (1,) * len(rows) + shape[len(rows) :]
        tensor = integers(*shape, dtype=F32)
        expected = expected * tensor if name.startswith("scale") else expected + tensor
        epilogue.append({name: tensor})
    got = gemmgen.matmul(a, b, epilogue=epilogue)
    torch.testing.assert_close(got, expected, **({"rtol": 0, "atol": 0} if exact else {}))


@SEEDED
@given(data=st.data(), shapes=operand_shapes())
def test_an_expressions_inputs_broadcast_likewise(integers, data, shapes):
    kernel = gemmgen.compile(
        {
            "dtype": "any",
            "layout": "any",
            "inputs": {"r": "row", "c": "column", "m": "matrix", "s": "scalar"},
            "epilogue": [{"expr": "x * r * c + m + s"}],
        }
    )
    a, b = (integers(*shape, dtype=F32) for shape in shapes)
    whole = (a @ b).shape
    rows, column = (whole, ()) if b.dim() == 1 else ((*whole[:-1], 1), whole[-1:])
    r, c, m, s = (
        integers(*some_ones(data.draw, shape), dtype=F32)
        for shape in (rows, column, whole, (1,) * len(whole))
    )
    assert torch.equal(kernel(a, b, r=r, c=c, m=m, s=s), a @ b * r * c + m + s)


@pytest.mark.parametrize(
    ("left", "right", "name", "shape"),
    [
        ((4, 8), (8,), "residual", (4,)),
        ((3, 3, 1, 1, 125), (125,), "residual", (3, 1, 1, 1)),
        ((4, 4, 8), (8, 6), "scale_rows", (4, 1)),
        ((4, 8), (8,), "bias", (4,)),
    ],
)
def test_dimensions_count_from_the_right(integers, left, right, name, shape):
    a, b = integers(*left, dtype=F32), integers(*right, dtype=F32)
    tensor = torch.arange(1.0, 1 + torch.Size(shape).numel()).reshape(shape)
    expected = a @ b * tensor if name == "scale_rows" else a @ b + tensor
    assert torch.equal(gemmgen.matmul(a, b, epilogue={name: tensor}), expected)


@pytest.mark.parametrize(
    ("right", "name", "shape", "message"),
    [
        ((8, 6), "residual", (2, 6), r"\(2, 6\), which does not broadcast to \(2, 3, 6\)"),
        ((8,), "residual", (2,), r"\(2,\), which does not broadcast to \(2, 3\)"),
        ((8, 6), "scale_rows", (6,), r"\(6,\), which does not broadcast"),
        ((8, 6), "scale_columns", (3, 6), "takes one value for each column"),
    ],
)
def test_what_does_not_broadcast_is_refused(integers, right, name, shape, message):
    with pytest.raises(ValueError, match=message):
        gemmgen.matmul(integers(2, 3, 8), integers(*right), epilogue={name: integers(*shape)})


def test_a_form_that_pytorch_would_not_take_warns(integers):
    a, b, s = (integers(*shape, dtype=F32) for shape in [(2, 3, 8), (8, 6), (2, 1)])
    with pytest.warns(UserWarning, match=r"taken as \(2, 1, 1\)") as caught:
        assert torch.equal(gemmgen.matmul(a, b, epilogue={"scale_rows": s}), a @ b * s[..., None])
    assert caught[0].filename == __file__


def test_a_compiled_kernels_warning_points_at_its_caller(integers):
    a, b, s = (integers(*shape, dtype=F32) for shape in [(2, 3, 8), (6, 8), (2, 1)])
    kernel = gemmgen.compile(
        {"dtype": "f32", "family": "simt", "tile": "16x64x8", "epilogue": ["scale_rows"]}
    )
    with pytest.warns(UserWarning, match="taken as") as caught:
        kernel(a, b.T, scale_rows=s)
    assert caught[0].filename == __file__
