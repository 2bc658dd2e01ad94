import csv
import shutil
import subprocess

import pytest

from photoz.explain import read_explanations
from photoz.report.tables import Number, Table, as_latex, as_text, write_tables

TEXT = [r"\input{x} 100% $5 a_b ^^M ~ # & {", "[1] * <a|b>", "=1+1", "+a", "-b", "@SUM(A1)", " =2", 'a,"b"\nc']


def test_text_and_csv_hold_the_same_figures(tmp_path):
    rows = [["a", Number(0.123456789, "+.2f", (0.1, 0.2), difference=True), Number(-1.5, ".1f", error=0.25)]]
    table = Table("t", "Caption", ["run", "change", "shift"], [*rows, ["long name", "", Number(None)]])
    assert as_text(table).splitlines() == [
        "run                       change       shift",
        "a          +0.12 [+0.10, +0.20]*  -1.5 ± 0.2",
        "long name                                  -",
    ]
    write_tables([table], tmp_path)
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "run,change,change low,change high,shift,shift error",
        "a,0.123456789,0.1,0.2,-1.5,0.25",
        "long name,,,,,",
    ]


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path, sweep, markup):
    write_tables([Table("t", "", ["=head"], [[text] for text in TEXT])], tmp_path)
    with (tmp_path / "t.csv").open(newline="") as file:
        assert [cell.removeprefix("'") for (cell,) in csv.reader(file)] == ["=head", *TEXT]
    for path in [tmp_path / "t.csv", *sweep[0].rglob("*.csv")]:
        with path.open(newline="") as file:
            for cell in (cell for row in csv.reader(file) for cell in row if cell.strip().startswith(tuple("=+-@"))):
                float(cell)
    assert list(read_explanations(sweep[0] / "0_lgbm_pca").ranking("band")["gain"])[:4] == markup


def test_latex_escapes_every_special_character():
    assert r"\textbackslash{}input\{x\} 100\% \$5 a\_b" in as_latex(Table("t", "", ["a"], [TEXT[:1]]))


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs pdflatex and pdftotext")
def test_latex_compiles_without_packages_and_prints_markup_as_text(tmp_path, sweep):
    tables = [path.read_text() for path in (sweep[0] / "tables").glob("*.tex")]
    tables.append(as_latex(Table("t", TEXT[0], [TEXT[1]], [[text] for text in TEXT])))
    body = "\\clearpage\n".join(tables)
    (tmp_path / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    printed = subprocess.run(["pdftotext", "all.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert all(
        text in printed.replace(" ", "") for text in (r"\input{x}100%$5", "[1]*<a|b>", "<imgsrc=x", r"$\frac{a$")
    )
