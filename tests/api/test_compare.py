"""`compare`, its tables and its figures."""

import csv
import itertools

import numpy as np
import pytest
from helpers import cli

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.evaluation.reports import figures, overlays

AWKWARD = r"=_a|b & $\x$ <i>"


def off_by(dataset, error_db):
    rows = osnrbench.load(dataset, "offgrid")
    return {"id": rows.id.values[::-1], "osnr_db": rows.osnr_db.values[::-1] + error_db}


def test_the_command_takes_models_and_files_and_pairs_them_in_order(tmp_path, tiny):
    alone = osnrbench.evaluate(tiny, "moments", save_predictions=tmp_path / "p.csv")
    names = ["moments", "ring-likelihood", "p.csv"]
    result = cli("compare", tiny, *names, "--plot", "f.pdf", "--json", cwd=tmp_path)
    assert result["models"][0] == alone
    assert [(pair["first"], pair["second"]) for pair in result["pairs"]] == list(itertools.combinations(names, 2))
    first, copy, _ = result["pairs"]
    assert first["difference_db"] == pytest.approx(alone["mae_db"] - result["models"][1]["mae_db"])
    assert copy["interval_db"] == pytest.approx([0, 0], abs=1e-6)
    assert b"/Subtype /Image" not in (tmp_path / "f.pdf").read_bytes()


def test_p_is_corrected_for_the_number_of_pairs(tiny):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 24))
    models = [off_by(tiny, 1), off_by(tiny, 1.1 + noise[0]), off_by(tiny, 1.05 + noise[1])]
    (pair,) = osnrbench.compare(tiny, *models[:2])["pairs"]
    among_three = osnrbench.compare(tiny, models)["pairs"][0]
    assert among_three == pair | {"p": pytest.approx(3 * pair["p"])}
    assert (pair["first"], pair["second"]) == ("predictions", "predictions (2)")


def test_functions_share_inputs_and_loaded_rows_are_a_dataset(tiny):
    rows = osnrbench.load(tiny, "val").isel(example=slice(6))
    result = osnrbench.compare(rows, {"flat": lambda x: 0 * x[:, 0], "ours": "moments"}, inputs="histogram_8")
    assert [(scores["model"], scores["n"]) for scores in result["models"]] == [("flat", 6), ("ours", 6)]
    assert result["models"][0]["mae_db"] == pytest.approx(rows.osnr_db.mean())


def test_names_stay_text_in_every_kind_of_file(tmp_path, tiny):
    paths = [tmp_path / name for name in ("t.md", "t.tex", "t.csv")]
    models = {AWKWARD: off_by(tiny, 0.25), "b": off_by(tiny, -1)}
    result = osnrbench.compare(tiny, models, out=paths, plot=tmp_path / "f.svg")
    markdown, latex, table = (path.read_text(encoding="utf-8") for path in paths)
    assert r"| =\_a\|b \& \$\\x\$ \<i> | b | -0.750 |" in markdown
    assert r"=\_a\textbar{}b \& \$\textbackslash{}x\$ \textless{}i\textgreater{} & b & $-$0.750 &" in latex
    assert latex.isascii() and latex.count(r"\toprule") == 2
    first, second = csv.DictReader(table.splitlines())
    assert first["model"] == "'" + AWKWARD
    assert float(first["difference_db against b"]) == -float(second[f"difference_db against {AWKWARD}"]) == -0.75
    assert "<i>" not in result._repr_html_()
    assert "<image" not in (tmp_path / "f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "models, options, message",
    [
        (["moments"], {}, "from 2 to 100 models"),
        (["moments", "absent.csv"], {}, "predictions file absent.csv is not a file"),
        (["moments", "lstm"], {}, "needs a dataset of samples"),
        (["moments", "evm"], {"out": "t.docx"}, "must end in .md or .csv or .tex"),
    ],
)
def test_bad_arguments_are_refused_before_any_model_runs(monkeypatch, tiny, models, options, message):
    monkeypatch.delattr("osnrbench.api.scoring.run_model")
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.compare(tiny, models, **options)


def test_a_crowded_figure_keeps_its_legend_inside_its_names_apart_and_its_axes_numbered(tiny):
    scores = osnrbench.evaluate(tiny, "moments")
    models = [scores | {"model": f"model-{n}", "flops": 3**n * 1000, "mae_db": 0.121 + n % 5 / 1e3} for n in range(25)]
    figure = overlays.draw(models)
    figure.draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*legend.min) and figure.bbox.contains(*legend.max)
    names = [label.get_window_extent().padded(-1) for label in figure.axes[2].texts]
    assert len(names) >= 20
    assert not any(first.overlaps(second) for first, second in itertools.combinations(names, 2))
    for axes in figure.axes:
        assert len({label.get_text() for label in axes.get_yticklabels()} - {""}) >= 2


def test_a_name_keeps_its_look_unless_another_has_its_colour():
    alone = figures.styles(["sa-resnet"])["sa-resnet"]
    assert figures.styles(["histogram-mlp", "sa-resnet"])["sa-resnet"] == alone
    assert len({style["color"] for style in figures.styles("abcdefghij").values()}) == 10
