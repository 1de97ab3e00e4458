import pytest
import torch
from benchmarks import accuracy, against_pytorch, block_fp8, training
from gemmgen import _timing as timing

ROWS = against_pytorch.read_rows(["fused", "ragged"])


@pytest.mark.parametrize("steps", sorted({tuple(row.steps) for row in ROWS}))
def test_both_sides_of_a_row_compute_the_same(steps):
    operands = [torch.randn(shape) for shape in [(5, 32), (16, 32), (16,), (5, 16)]]
    ours = against_pytorch.in_gemmgen(steps)(*operands)
    torch.testing.assert_close(
        ours, against_pytorch.in_pytorch(steps)(*operands), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("gated", [False, True])
def test_both_sides_of_a_training_step_compute_the_same(gated):
    assert training.worst_distance(training.make_tensors(training.Block(9, 32, 48, gated))) < 2**-6


def test_block_scales_along_m_give_the_exact_product():
    operands = block_fp8.make_operands(12, 192, 384)
    wanted = block_fp8.exact(*operands)
    assert (block_fp8.ours(*operands) - wanted).norm() < 2**-8 * wanted.norm()


def test_the_residual_tells_a_coarse_update_from_a_fine_one():
    def coarse(a, b):
        return a.half().float() @ b.half().float()

    matrix = accuracy.with_condition(96, 2)
    split, plain, rough = (
        accuracy.cholesky_residual(each, matrix, 32)
        for each in (accuracy.split_product, torch.mm, coarse)
    )
    assert split < 2 * plain < rough / 20


def test_a_ratio_is_the_median_of_pairs():
    assert timing.paired_ratio({"a": [2, 30, 4], "b": [1, 10, 4]}, "a", "b") == 2


def test_a_race_tells_twice_the_work(gpu):
    data = torch.randn(1 << 26)
    graphs = {
        str(count): timing.capture(lambda count=count: [data.neg_() for _ in range(count)])
        for count in (2, 4)
    }
    assert 1.5 < timing.paired_ratio(timing.race(graphs, 0.05), "4", "2") < 2.5
