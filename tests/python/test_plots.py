"""The times here are made up."""

import pytest
from gemmgen_plots import figures
from gemmgen_plots.cli import main
from gemmgen_plots.rows import read_rows

RESULTS = """\ufeffsuite,dtype,out,m,n,k,batch,beta,epilogue,kernel,\
ours_us,cublas_us,ratio,peak_tflops,peak_gb_per_s,gpu,error
,bf16,bf16,1,1000,1000,1,0.0,none,small,2,4,2,989,3350,$\\a GPU$,
,f32,f32,1000,1000,1000,1,1,relu,large,100,50,0.5,67,3350,$\\a GPU$,
,f32,f32,5,5,5,1,0,none,wrong,,,,,,$\\a GPU$,outputs are wrong
Total,,,1006,2005,2005,3,1,,,102,54,2.5
"""


@pytest.fixture
def results(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(RESULTS)
    return path


def test_the_figures_show_the_rows(results):
    rows, failed = read_rows(results)
    assert (failed, [row.tflops for row in rows], rows[1].intensity) == (1, [1, 20], 125)
    assert rows[0].intensity == 1000 / 1002
    ratio = figures.ratio(rows).axes[0]
    assert [bar.get_width() for bar in ratio.patches] == [1, -0.5]
    assert ratio.get_xlabel().endswith("geometric mean 1.000")
    dots = figures.against_m(rows).axes[0].collections[0]
    assert dots.get_offsets().tolist() == [[1, 2], [1000, 0.5]]
    assert [line.get_ydata()[-1] for line in figures.roofline(rows).axes[0].lines] == [67, 989]


@pytest.mark.parametrize("figure", figures.FIGURES)
def test_the_command_writes_an_image(results, figure, capsys):
    output = results.with_name("figure.png")
    assert main([figure, str(results), "-o", str(output)]) == 0
    assert output.read_bytes().startswith(b"\x89PNG")
    assert "1 row(s) have no time" in capsys.readouterr().err


@pytest.mark.parametrize("figure", figures.FIGURES)
def test_labels_hold_no_markup_but_the_users_own(results, figure):
    output = results.with_name("figure.svg")
    assert main([figure, str(results), "-o", str(output)]) == 0
    assert output.read_text().count("$") == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ours_us", "time", "no column 'ours_us'"),
        (",100,", ",fast,", "results.csv:3: column 'ours_us'"),
        ("bf16,bf16", "int4,bf16", "'int4'"),
        (",small,", ',"small,', "results.csv:2: unexpected end of data; is a quote left open?"),
        ("f32,1000,1000,", "f32,1,000,1,000,", "results.csv:3: this row has 19 cells"),
    ],
)
def test_a_bad_file_leaves_the_old_image(results, old, new, message, capsys):
    results.write_text(RESULTS.replace(old, new))
    output = results.with_name("figure.svg")
    output.write_text("old")
    assert main(["ratio", str(results), "-o", str(output)]) == 1
    assert message in capsys.readouterr().err
    assert output.read_text() == "old"
