import shutil

from qtpy.QtGui import QGuiApplication

from napari_ovarian import load_model
from tests.plugin.gestures import choose
from tests.reading.made import table


def test_a_signed_case_stays_as_signed_until_it_is_amended(reader, folder, diagnosis_model):
    reader.open(folder, model=diagnosis_model)
    reader.go_to("CC")
    page, stains = reader.page, reader.dock.stains

    def report():
        reader.click(page.report.text)
        return QGuiApplication.clipboard().text()

    choose(stains.results["WT1"], "negative")
    reader.answer("CC")
    reader.answer("CC")
    verdict, signed = page.answers.verdict.text(), report()
    reader.state.set_model(load_model("tissue"))
    reader.settle()
    assert verdict.startswith("Model: CC (")
    assert (page.answers.verdict.text(), report()) == (verdict, signed)

    choose(stains.results["WT1"], "positive")
    assert "Immunostains: WT1 negative" in report() and "not yet signed" in page.reads.text()
    reader.click(page.commit)
    amended = report()
    assert "Amended: " in amended and "Immunostains: WT1 positive" in amended
    assert "Slide 1: CC (" in amended and not page.commit.isEnabled()


def test_a_reader_is_told_of_reads_that_match_no_slide(reader, folder, diagnosis_model, phantoms):
    reader.open(folder, model=diagnosis_model)
    reader.go_to("CC")
    reader.answer("CC")
    reader.worklist.change_reader()
    reader.settle()
    shutil.copy(phantoms.cohort.with_name("1.tif"), folder / "CC" / "secret-CC.tif")
    reader.open(folder)
    for label in reader.dock.message, reader.dock.case_list.unmatched:
        assert "A has read 1 case that matches no slides" in label.text()


def test_a_case_with_a_missing_slide_keeps_the_model_it_was_signed_with(
    reader, folder, diagnosis_model
):
    worklist = table(folder, "path,case", "CC/secret-CC.tif,1", "missing.tif,1")
    reader.open(worklist, model=diagnosis_model)
    reader.answer("CC")
    reader.answer("CC")
    reader.state.set_model(load_model("tissue"))
    reader.settle()
    assert reader.page.answers.verdict.text() == "Model: CC"
