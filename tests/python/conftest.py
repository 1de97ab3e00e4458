import pytest
import torch
from on_model import ON_MODEL, watch_launches


@pytest.fixture(autouse=True)
def device():
    torch.manual_seed(0)
    if ON_MODEL:
        yield "cpu"
        return
    with torch.device("cuda"):
        yield "cuda"


@pytest.fixture
def launches():
    """What the library was asked to launch."""
    if not ON_MODEL:
        pytest.skip("only the model's library can be watched")
    with watch_launches() as seen:
        yield seen


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("this needs a GPU")


@pytest.fixture
def integers():
    """Small integers, whose products and sums are exact in FP32."""
    return lambda *shape, dtype=torch.bfloat16: torch.randint(-3, 4, shape).to(dtype)
