import codecs
import csv

from napari_ovarian.exports.tables import write_table


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "+1", "-1", "@A1", "\t=1", "a=b", "é,\n"]
    rows = [{"name": name, "score": -1.5} for name in names] + [{"=extra": None}]
    write_table(tmp_path / "t.csv", rows)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *lines, last = csv.reader(file)
    assert header == ["name", "score", "'=extra"]
    assert [line[0] for line in lines] == ["'=1+1", "'+1", "'-1", "'@A1", "'\t=1", "a=b", "é,\n"]
    assert {line[1] for line in lines} == {"-1.5"} and last == ["", "", ""]


def test_excel_is_told_of_utf_8_wherever_it_would_garble_the_text(tmp_path):
    write_table(tmp_path / "t.csv", [{"reason": "0.1 mm²"}])
    assert (tmp_path / "t.csv").read_bytes() == codecs.BOM_UTF8 + "reason\r\n0.1 mm²\r\n".encode()
    write_table(tmp_path / "t.csv", [{"reason": "none"}])
    assert (tmp_path / "t.csv").read_bytes() == b"reason\r\nnone\r\n"
