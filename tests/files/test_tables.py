"""Tables as people, spreadsheets and instruments save them."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osnrbench import OsnrbenchError
from osnrbench.files import cells, tables
from osnrbench.files.text import read_text

LIMIT = 1 << 24


def columns(path, **options):
    options = {"limit_bytes": LIMIT, "max_rows": 10} | options
    return tables.read_columns(path, "table", ["file", "osnr_db"], ["format"], **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Messung_ü.mat", "été.npy", "5µs.mat", "14°C.mat", "señal.mat", "a–b.mat", "à.h5"])
def test_names_survive_every_encoding(tmp_path, encoding, name):
    (tmp_path / "t.csv").write_bytes(f"file,osnr_db\r\n{name},14\r\n".encode(encoding))
    assert columns(tmp_path / "t.csv").cells == {"file": [name], "osnr_db": ["14"]}


@pytest.mark.parametrize("text", ["id,osnr_db\nx1,−1.5\n", "−0.5,−1.5\n" * 3000, "file\n测量1.mat\n", ""], ids=len)
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_text(tmp_path / "t.csv", "table", LIMIT) == text


def test_bytes_that_are_no_text_are_named_as_such(tmp_path):
    np.arange(500, dtype=np.int16).tofile(tmp_path / "t.csv")
    with pytest.raises(OsnrbenchError, match="is not text"):
        columns(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text, lines",
    [
        ("file,osnr_db\n#1.mat,14.5\nb.mat,-2\n", [2, 3]),
        ("Sweep 3; Monday\r\rOSNR (dB);File;\r14,5 dB;#1.mat;\r;;\r# repeated; twice\r−2;b.mat;\r", [4, 7]),
        ('"file", "osnr_db", note\n"#1.mat", "14,5", a;b\nb.mat, -2\n', [2, 3]),
        ("file,OSNR\n,[dB]\n#1.mat,14.5\nb.mat,-2\n", [3, 4]),
        ("osnr,file,osnr_db\n1,#1.mat,14.5\n2,b.mat,-2\n", [2, 3]),
        ("\tfile\tosnr_db\n0\t#1.mat\t14.5\n1\tb.mat\t-2", [2, 3]),
        ("# osnr_db  file\n  14.5  #1.mat \n  -2    b.mat\n", [2, 3]),
    ],
)
def test_named_columns_however_they_were_saved(tmp_path, text, lines):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = columns(tmp_path / "t.csv")
    assert table.cells["file"] == ["#1.mat", "b.mat"]
    assert [cells.to_number(cell, "dB") for cell in table.cells["osnr_db"]] == [14.5, -2]
    assert table.lines == lines


def test_a_workbook_reads_like_text(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("empty")
    for row in [["Sweep"], [], ["File", "OSNR (dB)", "Power [dBm]"], ["a;1.mat", 14.5, -3]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    table = columns(tmp_path / "t.xlsx", keep_others=True)
    assert table.cells == {"file": ["a;1.mat"], "osnr_db": ["14.5"], "power_dbm": ["-3"]}
    assert table.lines == [4]

    book["empty"].append([1])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(OsnrbenchError, match="several filled sheets"):
        columns(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("t.csv", "file,osnr_db\na.mat,14,5\n", "line 2: more cells than the header"),
        ("t.csv", "file,snr\na.mat,14\n", "no header row"),
        ("t.csv", "file,osnr_db,OSNR dB\n", "two columns named osnr_db"),
        ("t.csv", "file,osnr_db\n" + "a,1\n" * 11, "limit of 10 rows"),
        ("t.xls", "anything", "save it as .xlsx or CSV"),
        ("t.xlsx", "anything", "cannot read the workbook"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(OsnrbenchError, match=message):
        columns(tmp_path / name)


def test_numbers_across_blocks_keep_their_order_and_their_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK", 50)
    body = "".join(f"{row},{-row / 4}\n" for row in range(200))
    (tmp_path / "t.csv").write_text(f"Rate,80e9\nt,I (µV)\n{body}\n# end\nDone\n", encoding="cp1252")
    table = tables.read_numbers(tmp_path / "t.csv", "table", LIMIT)
    assert table.headings == ["t", "I (µV)"]
    np.testing.assert_array_equal(table.values, np.arange(200)[:, None] * [1, -0.25])

    (tmp_path / "t.csv").write_text(body.replace("150,", "150,x"))
    with pytest.raises(OsnrbenchError, match="line 151: expected 2 numbers"):
        tables.read_numbers(tmp_path / "t.csv", "table", LIMIT)


@given(st.text('0123456789.,;-+ij"e() \t\n#', max_size=80))
def test_any_text_gives_numbers_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.txt"
    path.write_text(text)
    try:
        table = tables.read_numbers(path, "table", LIMIT)
    except OsnrbenchError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert table.values.ndim == 2
