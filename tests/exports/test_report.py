import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from napari_ovarian.diagnosis import mixtures
from napari_ovarian.exports.report import NOTICE, report_text, write_report
from napari_ovarian.parallel import silent
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.history import History, edits, mark_edits
from napari_ovarian.reading.records import Name, Note, Read, ReportComment, ReportItem, Stain
from napari_ovarian.slides.marks import Mark
from napari_ovarian.workflows.batches.review import open_project
from tests.reading.made import label_folders, read, square, table

MARKUP = "<script>alert('{{ 1 + 1 }}')</script>"


@pytest.fixture(scope="module")
def case_analysis(tmp_path_factory, phantoms):
    folder = label_folders(tmp_path_factory.mktemp("secret"), phantoms)
    paths = "CC/secret-CC.tif", "MC/secret-MC.tif", "secret-missing.tif"
    rows = (
        f"{path},S27-1,secret patient,S27-1-A{n},secret site" for n, path in enumerate(paths, 1)
    )
    project = open_project(table(folder, "path,case,patient,block,site", *rows))
    with CaseAnalysis(project, project.cases[0], phantoms.model) as case_analysis:
        case_analysis.fill(case_analysis.unfinished, silent)
        yield case_analysis


@pytest.fixture
def page(case_analysis, tmp_path):
    def after(*facts, reader=tmp_path.name):
        journal = case_analysis.project.journal(reader)
        journal.add(case_analysis.case, case_analysis.model.checksum, *facts)
        write_report(tmp_path / "page.html", case_analysis, journal.history(case_analysis.case))
        text = (tmp_path / "page.html").read_text(encoding="utf-8")
        pictures = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', text)
        after.pictures = [Image.open(io.BytesIO(base64.b64decode(data))) for data in pictures]
        return re.sub(r'src="data:[^"]+"', "", text)

    return after


def test_the_page_has_every_part_and_nothing_of_the_patient_but_the_name(page, case_analysis):
    regions = [square(200, name="Papillae"), square(600, 200, excluded=True)]
    text = page(
        *(read("EC"), Stain(marker="WT1", result="positive")),
        *(
            Note(text="secret note", replaces=()),
            *edits(case_analysis.case.fingerprints[0], [], regions),
        ),
        read("CC", True),
    )
    for words in (
        *(
            "<h1>S27-1</h1>",
            NOTICE,
            "Blind read",
            "Clear cell carcinoma (CC)",
            "Slide 2, block A2: MC (",
        ),
        *("Slide 1 and Slide 2 disagree", "disagrees with the diagnosis of CC on Slide 2"),
        "could not be analysed",
        *("(positive) is unusual for CC", "cannot exclude a metastasis", "Assumes a primary"),
        *("Papillae", "Excluded from the verdict", "Tissue assessed", "support MC"),
        "Excluded from the analysis",
        *(case_analysis.model.checksum[:12], "balanced accuracy", "1 µm, as the file states"),
    ):
        assert words in text
    assert float(re.search(r"excluded regions.*?>([\d.]+) mm²", text)[1]) == pytest.approx(
        0.04, 0.3
    )
    assert re.search(r"Papillae.*?CC (100|>99|\d\d)% \([\d.]+&nbsp;mm²\)", text, re.S)
    assert re.search(r"CC</td>\s*<td[^>]*>\d+%</td>\s*<td[^>]*>(&gt;)?\d+%</td>", text)
    assert not re.search(r"secret|\.tif|src=|href=|url\(|OME", text)
    assert page.pictures and not any(picture.getexif() for picture in page.pictures)


def test_outlines_lie_where_they_were_drawn(page, case_analysis):
    page(*edits(case_analysis.case.fingerprints[0], [], [square(256, 512)]))
    grey = np.array(page.pictures[2].convert("L"))
    assert grey[149:152, 200:400].mean(axis=1).min() < 40
    assert grey[200:400, 449:452].mean(axis=0).min() < 40


def test_a_caution_is_on_the_page_and_in_the_short_text(page, case_analysis, monkeypatch):
    monkeypatch.setattr(mixtures, "cautions", lambda *_: ["A second component."])
    assert '<p class="flag">Slide 1: A second component.</p>' in page()
    assert "Slide 2: A second component." in report_text(case_analysis, History())


def test_markup_stays_text(page, case_analysis):
    drawn = edits(case_analysis.case.fingerprints[0], [], [square(200, name=MARKUP)])
    text = page(Name(text=MARKUP), read(MARKUP, True), *drawn, reader=MARKUP)
    assert "<script" not in text and "S27-1" not in text
    assert text.count("&lt;script&gt;alert(&#39;{{ 1 + 1 }}") > 5


def test_the_short_text_never_passes_a_first_read_off_as_signed(case_analysis):
    journal = case_analysis.project.journal("Unsigned")
    journal.add(case_analysis.case, "", read("CC"))
    lines = report_text(case_analysis, journal.history(case_analysis.case)).splitlines()
    assert lines[1].startswith("Blind read, not signed: Clear cell carcinoma (CC), certain")
    assert (lines[0], lines[-1]) == ("S27-1", NOTICE)
    assert report_text(case_analysis, History()).isascii()


def test_what_changed_after_signing_is_not_under_the_signature(page, case_analysis, tmp_path):
    everything = edits(case_analysis.case.fingerprints[0], [], [square(0, 1024, excluded=True)])
    positive, negative = (Stain(marker="WT1", result=r) for r in ("positive", "negative"))
    text = page(read("CC"), negative, read("CC", True), positive, *everything)
    short = report_text(
        case_analysis, case_analysis.project.journal(tmp_path.name).history(case_analysis.case)
    )
    assert "WT1 <b>negative</b>" in text and "Immunostains: WT1 negative." in short
    for words in text, short:
        assert "not yet signed: WT1 positive; a region drawn." in words
        assert "Slide 1, block A1: CC (" in words and "is unusual" not in words

    text = page(read("CC", True))
    assert "WT1 <b>positive</b>" in text and "not yet signed" not in text
    assert re.search(r"Signed, superseded((?!</tr>).)*WT1 negative", text, re.S)


def test_the_readers_own_items_figures_measurements_and_reasons_are_reported(
    page, case_analysis, tmp_path
):
    slide = case_analysis.case.fingerprints[0]
    corners = (100, 100), (100, 700), (400, 700), (400, 100)
    marks = [
        Mark("bookmark", corners, "Hobnail cells"),
        Mark("bookmark", corners, "Only for me", in_report=False),
        Mark("ruler", ((0, 0), (300, 400)), "Focus"),
    ]
    items = ReportItem(name="FIGO stage", answer="IA"), ReportItem(name="Side", answer="Left")
    text = page(*mark_edits(slide, [], marks), *items, ReportComment(text=MARKUP), read("CC", True))
    assert text.index("<th>Side</th><td>Left") < text.index("<th>FIGO stage</th><td>IA")
    assert "Figure 1. Hobnail cells. Slide 1, block A1, H&amp;E." in text
    assert "<th>Focus</th><td>500 µm" in text and "Focus: 500 um (Slide 1, block A1)." in text
    assert "Only for me" not in text and "<script" not in text and "Comment: &lt;script" in text
    overview, _, figure = page.pictures[:3]
    plain = case_analysis.slides[case_analysis.case.rows[0]].thumbnail(overview.width)
    assert np.abs(np.array(overview)[:600].astype(int) - plain[:600]).mean() < 12
    assert figure.width == 2 * figure.height

    later = ReportItem(name="FIGO stage", answer="IIB"), ReportComment(text="Later")
    text = page(*later, *mark_edits(slide, marks, marks[:2]))
    assert "not yet signed: FIGO stage: IIB; the comment; the rulers." in text
    assert "<td>IA" in text and "Later" not in text and "500 µm" in text
    text = page(Read(diagnosis="CC", confidence="certain", signed=True, reason="More blocks"))
    assert "Reason: More blocks" in text and "<td>IIB" in text and "500 µm" not in text
