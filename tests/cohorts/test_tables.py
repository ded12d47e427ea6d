import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.errors import OvarianError

CLEAN = "path,label,patient,mpp\na/1.svs,HGSC,007,0.25\na/2.svs,EC,Müller,0.5\n"
EXPECTED = [("1.svs", "HGSC", "007", 0.25), ("2.svs", "EC", "Müller", 0.5)]
CELLS = [line.split(",") for line in CLEAN.splitlines()]


def summary(path):
    return [(row.path.name, row.label, row.patient, row.mpp) for row in read_cohort(path)]


def saved(folder, text):
    (folder / "cohort.csv").write_bytes(text.encode())
    return folder / "cohort.csv"


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book, sheet


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "old Mac": CLEAN.replace("\n", "\r").replace("ü", "u\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "German Excel": "sep=;\n" + CLEAN.replace(",", ";").replace("0.", "0,"),
    "quoted": "\n".join(", ".join(f'"{cell}"' for cell in line) for line in CELLS),
    "reversed": "\n".join(",".join(reversed(line)) for line in CELLS),
    "titled": "Ovarian cases, 2024\nFile,export.csv\n\n" + CLEAN,
    "padded": CLEAN.replace("\n", " ,\n  \n") + ",,,,\n",
    "totalled": CLEAN + "Total,,,0.75\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "headings": CLEAN.replace("path,label,patient,mpp", "File name,Subtype,Patient ID,MPP (µm)"),
    "hospital": CLEAN.replace("patient,mpp", "MRN,Pixel size"),
    "trial": CLEAN.replace("label,patient,mpp", "Histological type,Subject ID,µm/px"),
    "numbered": CLEAN.replace("patient,mpp", "Patient No.,Pixel size [µm]"),
    "hash": CLEAN.replace("patient,mpp", "Patient #,Microns per pixel"),
    "spellings": CLEAN.replace("HGSC", "High grade serous").replace("EC", "ｅｎ\0"),
    "numbers": CLEAN.replace("0.25", "2.5E-01").replace("0.5", "0.5 µm"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert summary(saved(tmp_path, SAVED_AS[form])) == EXPECTED


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    table = saved(tmp_path, 'Title\n\npath,notes\na.svs,"two\nlines"\n\nb.svs,\n')
    assert [row.number for row in read_cohort(table)] == [4, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column headed 'path'"),
        ("a.svs,HGSC\n", "no column headed 'path'"),
        ("path,label\n", "holds no slides"),
        ("path,label,Label\na.svs,EC,MC\n", "two columns headed 'label'"),
        ('path,notes\na.svs,"oops\nb.svs,\n', "Row 2 .* stray quote"),
        ("path,mpp\na.svs,0,25\n", "Row 2: There are more values than headings"),
        ("path,mpp\n,µm\na.svs,0.5\n", "Row 2: The path is empty"),
        ("path,mpp\na.svs,40x\nb.svs,inf\nc.svs,-1", "(?s)3 problems.*'40x'.*'inf'.*'-1'"),
    ],
)
def test_an_unclear_table_gets_its_cause_named(tmp_path, text, message):
    with pytest.raises(OvarianError, match=message):
        read_cohort(saved(tmp_path, text))


@pytest.mark.parametrize(("encoding", "form"), [("cp1252", "numbers"), ("utf-16", "tabs")])
def test_excels_plain_csv_and_unicode_text_read_the_same(tmp_path, encoding, form):
    (tmp_path / "c.txt").write_text(SAVED_AS[form], encoding=encoding, newline="\r\n")
    assert summary(tmp_path / "c.txt") == EXPECTED


def test_bytes_that_are_no_text_are_refused(tmp_path):
    (tmp_path / "c.csv").write_bytes(b"path\n\x81\x8d.svs")
    with pytest.raises(OvarianError, match="save it as CSV UTF-8"):
        read_cohort(tmp_path / "c.csv")


def test_a_formula_without_a_saved_value_is_not_read_as_empty(tmp_path):
    rows = [["path", "patient", "age"], ["1.svs", "=LEFT(A2,1)", "=1+1"]]
    workbook(rows)[0].save(tmp_path / "c.xlsx")
    with pytest.raises(OvarianError, match=r"The patient in row 2 .* is a formula"):
        read_cohort(tmp_path / "c.xlsx")

    def calculated(value):
        with (
            zipfile.ZipFile(tmp_path / "c.xlsx") as old,
            zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new,
        ):
            cell = f'<c r="B2" t="str"><f>LEFT(A2,1)</f><v>{value}</v></c>'.encode()
            for name in old.namelist():
                new.writestr(name, re.sub(rb'<c r="B2".*?</c>', cell, old.read(name)))
        return read_cohort(tmp_path / "new.xlsx")

    assert calculated("1").rows[0].patient == "1"
    assert not calculated("").names_patients


def test_a_workbook_reads_as_excel_shows_it(tmp_path):
    rows = [["Cases"], CELLS[0], ["a/1.svs", "HGSC", 7, 0.25, "a remark"], CELLS[2], ["3.svs"]]
    book, sheet = workbook([["Read me"]], rows)
    sheet["C3"].number_format = "000"
    sheet.merge_cells("C4:C5")
    sheet["Z1048576"].number_format = "0.0"  # a stray format, far below the table
    book.save(tmp_path / "c.XLSX")
    assert summary(tmp_path / "c.XLSX") == [*EXPECTED, ("3.svs", None, "Müller", None)]


def test_slides_on_two_sheets_are_not_half_read(tmp_path):
    book, second = workbook(CELLS, CELLS[:2])
    book.save(tmp_path / "c.xlsx")
    with pytest.raises(OvarianError, match="'Sheet1' and 'Sheet2'"):
        read_cohort(tmp_path / "c.xlsx")
    second.sheet_state = "hidden"
    book.save(tmp_path / "c.xlsx")
    assert summary(tmp_path / "c.xlsx") == EXPECTED


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    workbook(CELLS)[0].save(folder / "c.xlsx")
    return saved(folder, CLEAN), folder / "c.xlsx"


@pytest.mark.parametrize("which", [0, 1])
@given(
    place=st.floats(0, 1),
    cut=st.sampled_from([0, 1, 9, 10**6]),
    junk=st.binary(max_size=4) | st.text('",;\n\0\\~/:C²', max_size=6).map(str.encode),
    labelled=st.booleans(),
)
def test_a_damaged_table_is_read_or_clearly_refused(originals, which, place, cut, junk, labelled):
    content = originals[which].read_bytes()
    at = int(place * len(content))
    damaged = originals[which].with_stem("damaged")
    damaged.write_bytes(content[:at] + junk + content[at + cut :])
    try:
        assert len(read_cohort(damaged, labelled=labelled)) > 0
    except OvarianError as error:
        assert damaged.name in str(error)
