"""Two ranks on the CPU model. Each must run gemmgen on its own shards."""

import copy

import gemmgen
import on_model
import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.utils.flop_counter import FlopCounterMode


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(16, 48), nn.Linear(16, 48), nn.Linear(48, 16)

    def forward(self, x):
        return self.down(nn.functional.silu(self.gate(x)) * self.up(x))


class FusedBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(16, 96), nn.Linear(48, 16)

    def forward(self, x):
        up, down = self.up, self.down
        return gemmgen.mlp(x, up.weight, down.weight, up.bias, down.bias, activation="swiglu")


def split_tensors(model, mesh):
    from torch.distributed.tensor import parallel

    by_columns, by_rows = parallel.ColwiseParallel(), parallel.RowwiseParallel()
    parallel.parallelize_module(
        model, mesh, {"gate": by_columns, "up": by_columns, "down": by_rows}
    )
    return [(24, 16), (24, 16), (16, 24)]


def shard_fully(model, mesh):
    from torch.distributed.fsdp import fully_shard

    fully_shard(model, mesh=mesh)
    return [(48, 16), (48, 16), (16, 48)]


def run_rank(rank, store):
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    mesh = dist.device_mesh.init_device_mesh("cpu", (2,))
    with on_model.watch_launches() as launches:
        for divide in split_tensors, shard_fully:
            for swap_first in True, False:
                check(divide, swap_first, mesh, launches)
        check_fused_block(rank, mesh)
    dist.destroy_process_group()


def check(divide, swap_first, mesh, launches):
    torch.manual_seed(0)
    plain, x = Mlp(), torch.randn(2, 3, 16)
    model = copy.deepcopy(plain)
    if swap_first:
        gemmgen.optimize(model, constant_weights=True)
    shards = divide(model, mesh)
    if not swap_first:
        assert not gemmgen.optimize(model, constant_weights=True).left
    launches.clear()
    output = model(x)
    assert [(launch.n, launch.k) for launch in launches] == shards
    assert not any(launch.flags for launch in launches)
    torch.testing.assert_close(output + 0, plain(x))
    for each in output, plain(x):
        each.square().sum().backward()
    assert len(launches) == 3 + 4
    gradients = [each.grad.full_tensor() for each in model.parameters()]
    torch.testing.assert_close(gradients, [each.grad for each in plain.parameters()])
    with torch.no_grad():
        torch.testing.assert_close(model(x) + 0, plain(x))


def check_fused_block(rank, mesh):
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    torch.manual_seed(0)
    model, inputs = FusedBlock(), torch.randn(2, 5, 16).bfloat16()
    whole = copy.deepcopy(model).bfloat16()
    # The weights' memory is freed after the forward, and gathered again for the backward.
    policy = MixedPrecisionPolicy(torch.bfloat16, torch.float32)
    fully_shard(model, mesh=mesh, mp_policy=policy, reshard_after_forward=True)
    with FlopCounterMode(display=False) as counted:
        model(inputs[rank]).square().sum().backward()
    assert "gemmgen._mlp_differentiate" in map(str, counted.get_flop_counts()["Global"])
    of_ranks = [torch.autograd.grad(whole(x).square().sum(), whole.parameters()) for x in inputs]
    for parameter, first, second in zip(model.parameters(), *of_ranks, strict=True):
        assert torch.equal(parameter.grad.full_tensor(), (first.float() + second.float()) / 2)


@pytest.mark.skipif(not on_model.ON_MODEL, reason="this runs on the CPU model")
def test_tensor_parallelism_and_fsdp(tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path / "store",), nprocs=2)
