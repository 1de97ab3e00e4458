"""Two ranks on the CPU model. Each must run gemmgen on its own shards."""

import copy

import gemmgen
import on_model
import pytest
import torch
import torch.distributed as dist
from torch import nn


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(16, 48), nn.Linear(16, 48), nn.Linear(48, 16)

    def forward(self, x):
        return self.down(nn.functional.silu(self.gate(x)) * self.up(x))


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


@pytest.mark.skipif(not on_model.ON_MODEL, reason="this runs on the CPU model")
def test_tensor_parallelism_and_fsdp(tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path / "store",), nprocs=2)
