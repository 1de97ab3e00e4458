"""gemmgen.tune. On the CPU model the times are made up, by tests/made_up_track.c."""

import gemmgen
import on_model
import pytest
import torch
import torch.distributed as dist
from torch import nn

made_up = pytest.mark.skipif(not on_model.ON_MODEL, reason="this needs the made-up times")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMMGEN_STORE", str(tmp_path / "my store's.sqlite"))
    yield tmp_path / "my store's.sqlite"
    gemmgen.close_store()


def mlp():
    model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 128)).bfloat16()
    gemmgen.optimize(model)
    return model


def tokens(count):
    return torch.randn(count, 256, dtype=torch.bfloat16)


def sizes(rows):
    return sorted((row["bucket"], row["n"], row["k"]) for row in rows)


def test_a_model_is_tuned_once(store, capsys):
    model, x = mlp(), tokens(20)
    with torch.no_grad():
        before = model(x)
        table = gemmgen.tune(model, x, tokens=[17, 20, 100], budget=4)
        torch.testing.assert_close(model(x), before)
    assert "4 of 4 problems" in capsys.readouterr().err
    assert "4 of 4 tuned" in str(table) and "20x512x256 bias+relu" in str(table)
    assert all(row.after_us <= row.before_us for row in table.rows)
    entries = gemmgen.list_store(store)
    assert sizes(entries) == [(24, 128, 512), (24, 512, 256), (128, 128, 512), (128, 512, 256)]
    again = gemmgen.tune(model, tokens, tokens=[20, 100], budget=4, progress=False)
    assert all("from the store" in row.note for row in again.rows)
    assert gemmgen.list_store() == entries


@made_up
def test_only_a_checked_kernel_enters(monkeypatch):
    monkeypatch.setenv("MADE_UP_WRONG", "swapped_256x128")
    with pytest.warns(UserWarning, match="a candidate was wrong"):
        gemmgen.tune(mlp(), tokens(300), budget=2)
    assert [each["kernel"].startswith("swapped_256x128") for each in gemmgen.list_store()] == [
        False
    ] * 2


@made_up
def test_the_search_outlives_its_process(monkeypatch):
    monkeypatch.setenv("MADE_UP_FATAL_K", "256")
    with pytest.warns(UserWarning, match="20x512x256.*process died"):
        assert "1 of 2 tuned" in str(gemmgen.tune(mlp(), tokens(20), budget=3))
    assert sizes(gemmgen.list_store()) == [(24, 128, 512)]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"call gemmgen\.optimize"):
        gemmgen.tune(nn.Linear(256, 8).bfloat16(), tokens(1))
    with pytest.raises(ValueError, match="tokens takes whole numbers"):
        gemmgen.tune(mlp(), tokens(1), tokens=range(8))
    with pytest.raises(ValueError, match="budget is 0"):
        gemmgen.tune(mlp(), tokens(1), budget=0)
    with pytest.raises(gemmgen.StoreError, match="it is no file"):
        gemmgen.tune(mlp(), tokens(1), store=tmp_path)
    with pytest.raises(gemmgen.StoreError, match="No such file"):
        gemmgen.open_store(tmp_path / "missing")


def test_batch_invariant_calls_are_left():
    x = tokens(8)
    table = gemmgen.tune(lambda: gemmgen.linear(x, x, batch_invariant=True))
    assert "never looks in the store" in str(table)
    assert gemmgen.list_store() == []


@made_up
def test_a_fusion_is_tuned_to_a_kernel_that_passes_its_edge_cases(integers, monkeypatch):
    x, w = integers(40, 64), integers(80, 64) / 8

    def run():
        return gemmgen.linear(x, w, epilogue=lambda y: torch.relu(y) ** 2)

    before = run()
    monkeypatch.setenv("MADE_UP_WRONG_AT_EDGES", "x192x")
    with pytest.warns(UserWarning, match="wrong at an edge"):
        gemmgen.tune(run, budget=2.4)
    (entry,) = gemmgen.list_store()
    assert "relu" in entry["spec"] and "x192x" not in entry["kernel"]
    assert torch.equal(run(), before)


def run_rank(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    searched = []
    ask = gemmgen._tune.Searcher.ask
    gemmgen._tune.Searcher.ask = lambda self, quest: searched.append(quest) or ask(self, quest)
    table = gemmgen.tune(mlp(), tokens(20), tokens=[20, 100], budget=4, store=folder / str(rank))
    assert len(searched) == 2 and "4 of 4 tuned" in str(table)
    dist.destroy_process_group()


@made_up
def test_ranks_share_out_the_search(tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path,), nprocs=2)
    entries = gemmgen.list_store(tmp_path / "0")
    assert len(entries) == 4 and entries == gemmgen.list_store(tmp_path / "1")
