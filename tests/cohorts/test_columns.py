import pytest

from napari_ovarian.cohorts.cohort import check_for_training, read_cohort
from napari_ovarian.errors import OvarianError
from napari_ovarian.workflows.batches.jobs import jobs_from


@pytest.fixture
def table(tmp_path):
    """Writes a table whose first column names a file for each row."""

    def write(header, *rows):
        lines = [f"File name,{header}", *(f"{n}.svs,{row}" for n, row in enumerate(rows))]
        (tmp_path / "c.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "c.csv"

    return write


def test_a_slide_a1_in_three_accessions_is_three_slides(table):
    path = table("Accession,Slide", "S1,A1", "S2,A1", "S3,A1", "s3,A1", "S3,B1")
    jobs = [(job.row.slide, job.row.patient, len(job.images)) for job in jobs_from([path])]
    assert jobs == [("S1 A1", "S1", 1), ("S2 A1", "S2", 1), ("S3 A1", "S3", 2), ("B1", "S3", 1)]


def test_slides_are_numbered_within_their_blocks_too(table):
    cohort = read_cohort(table("Lab No,Block,Slide No", "S1,A,1", "S1,B,1", "S2,A,1"))
    assert [row.slide for row in cohort] == ["S1 A 1", "S1 B 1", "S2 A 1"]


def test_a_slide_that_could_be_of_several_cases_is_refused(table):
    with pytest.raises(OvarianError, match="Row 4: Several cases have a slide 'A1'"):
        read_cohort(table("Accession,Slide", "S1,A1", "S2,A1", ",A1"))


def test_rows_whose_slide_is_not_known_are_not_one_slide(table):
    assert len(jobs_from([table("Slide,Case", "?,N/A", "?,N/A")])) == 2


def test_the_columns_used_and_not_used_are_named(table, caplog):
    jobs_from([table("MRN,label,Age", "1,EC,60")])
    assert caplog.messages == [
        "Columns used: 'File name' as path, label and 'MRN' as patient.",
        "Columns not used: 'Age'.",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ("Slide,Biobank", "A1,OV-001", "A1,OV-002"),
        ("Slide,Specimen ID", "A1,1", "A1,2"),
        ("Slide,Surname", "A1,Smith", "A1,Jones"),
        ("Patient,MRN", "p1,1001", "p1,1002"),
    ],
)
def test_rows_that_another_column_tells_apart_are_not_pooled(table, lines):
    heading = lines[0].split(",")[1]
    with pytest.raises(OvarianError, match=f"Rows 2 and 3: .* differ in the column '{heading}'"):
        read_cohort(table(*lines))


def test_the_fields_of_a_slide_may_differ_in_their_own_details(table):
    path = table("Slide,Field ID,x,Notes", "A1,F1,10000,fold", "A1,F2,20000,good")
    assert len(jobs_from([path])) == 1


@pytest.mark.parametrize(
    "lines",
    [
        ("label,Patient,MRN", "EC,p1,1001", "EC,p2,1001"),
        ("label,Biobank", *(f"{'EC' if n < 4 else 'MC'},OV-{n // 2}" for n in range(8))),
    ],
)
def test_rows_that_another_column_ties_together_do_not_train_as_two_patients(table, lines):
    cohort = read_cohort(table(*lines))
    with pytest.raises(OvarianError, match=r"Rows 2 .* share a value in the column"):
        check_for_training(cohort, "diagnosis")


def test_a_stage_an_age_or_a_diagnostic_code_ties_no_patients_together(table):
    rows = [f"{'EC' if n % 2 else 'MC'},T{n // 2},{60 + n % 4},M8{n % 2}03" for n in range(12)]
    assert not read_cohort(table("label,Stage,Age,Morphology", *rows)).training_problems


def test_an_anatomical_site_is_not_a_laboratory(table):
    cohort = read_cohort(table("Site", "Left ovary", "Omentum", "Péritoine", "Other", "NOS"))
    assert [row.site for row in cohort] == [None] * 5
    assert cohort.notes[-1] == "Columns not used: 'Site'."
    cohort = read_cohort(table("Site,Hospital", "R ovary,Liverpool", "Omentum,Ovarian Centre"))
    assert [row.site for row in cohort] == ["Liverpool", "Ovarian Centre"]


def with_column(folder, heading, values):
    rows = (f"{n}.svs,{'EC' if n < 3 else 'MC'},{value}" for n, value in enumerate(values))
    (folder / "more.csv").write_text("\n".join([f"path,label,{heading}", *rows]))
    return read_cohort(folder / "more.csv")


@pytest.mark.parametrize(
    ("heading", "value", "attribute"),
    [
        ("Anonymised patient ID", "7", "patient"),
        ("Patient study number", "7", "patient"),
        ("Referring hospital", "Leeds", "site"),
        ("Annotations", "1.geojson", "regions"),
    ],
)
def test_qualified_headings_are_understood(tmp_path, heading, value, attribute):
    (row,) = with_column(tmp_path, heading, [value])
    assert getattr(row, attribute) in (value, tmp_path / value)


def test_comments_headed_annotations_are_not_files(tmp_path):
    assert with_column(tmp_path, "Annotations", ["folded"]).rows[0].regions is None


@pytest.mark.parametrize(
    ("heading", "values", "rows"),
    [
        ("Name", ["Smith", "Smith", "Jones", "Lee", "Wu", "Roe"], (2, 3)),
        ("Exclude?", ["no", "Yes", ""], (3,)),
        ("Include", ["FALSE", "TRUE"], (2,)),
    ],
)
def test_unused_columns_that_stop_training(tmp_path, heading, values, rows):
    (problem,) = with_column(tmp_path, heading, values).training_problems
    assert problem.rows == rows


@pytest.mark.parametrize("note", ["None", "not sure", "needs review", "removed"])
def test_more_notes_are_not_labels(tmp_path, note):
    (tmp_path / "c.csv").write_text(f"path,label\n1.svs,{note}")
    assert read_cohort(tmp_path / "c.csv").rows[0].label is None
