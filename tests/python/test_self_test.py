import gemmgen
import pytest
from gemmgen import _self_test
from on_model import ON_MODEL


@pytest.fixture(autouse=True)
def sizes_for_the_model(monkeypatch):
    if ON_MODEL:
        monkeypatch.setattr(_self_test, "_SIZES", ((1, 32, 64), (9, 64, 128)))


def test_it_passes():
    result = gemmgen.self_test()
    assert result.passed > 40 and f"passed {result.passed} checks" in str(result)


def test_it_names_what_is_wrong(monkeypatch):
    def one_off(*arguments, **keywords):
        output = gemmgen.grouped_mm(*arguments, **keywords)
        output[0, 0] += 64
        return output

    monkeypatch.setattr(_self_test, "grouped_mm", one_off)
    with pytest.raises(gemmgen.GemmgenError, match=r"\n  groups at 1x\d+x\d+: 1 of \d+ values"):
        gemmgen.self_test()
