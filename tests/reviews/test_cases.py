"""Cases: who is in them, their findings and sign-offs, their tables and their reports."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
import shapely

from slidelight.annotations.outline import Outline
from slidelight.api.case import cases
from slidelight.api.reviews import export_reviews, import_reviews
from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.home import data_folder
from slidelight.exports.case_report import write_case_report
from slidelight.exports.prediction_table import PredictionRow, prediction_table
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.case_grouping import group_cases, homes_by_folder, homes_by_name
from slidelight.reviews.case_store import PlacementReader, move_slide, record_sizes
from slidelight.reviews.cases import Findings, model_summary
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.reporting import WITHHELD, review_remark
from slidelight.reviews.review import Decision
from slidelight.reviews.sign_offs import Reviewer
from slidelight.reviews.size_choices import size_choices
from slidelight.reviews.sizes import LYMPH_NODES, Bands, ModelSizes, Origin, Quantity, Size, save_bands, saved_bands
from slidelight.reviews.store import record_review, stored_sign_offs
from slidelight.slides.fingerprint import fingerprint
from slidelight.tasks.prediction import Prediction, Status
from slidelight.workflows.export import Background, reviewed
from support.exporting import pdf_text
from support.reviews import STORED, TUMOR, sign
from support.slides import section, write_svs

ADA, BLIND_BEN = Reviewer("Ada"), Reviewer("Ben", is_blinded=True)
NAMES = {"a": "S24-10400_A", "b": "S24-10400_B", "c": "S24-10400_C", "d": "S24-10500_A"}
POSITIVE = Prediction(Status.OK, "tumor", {"normal": 0.1, "tumor": 0.9}, "normal")


def groups(names=NAMES, homes=homes_by_name):
    sources = [Source(name, Path(f"{name}.svs")) for name in names.values()]
    found = group_cases(homes(sources), list(names), PlacementReader().read())
    return {group.name: (group, [list(names)[index] for index in group.members]) for group in found}


def read(name="S24-10400", viewer=ADA, names=NAMES):
    """The model calls every slide positive, with a deposit of 3 mm. Slide a has thrice the tissue of the others."""
    group, members = groups(names)[name]
    slides = [
        CaseSlide(Source(names[one], Path(one)), one, POSITIVE, None, ModelSizes(3.0, 0.5), 30 if one == "a" else 10)
        for one in members
    ]
    slides += [CaseSlide(None, one) for one in group.absent]
    return Case.read(name, slides, group.keys, TUMOR, "normal", viewer)


def measure(slide, largest=None, share=None, reviewer="Ada"):
    given = zip(Quantity, (largest, share), strict=True)
    sizes = [Size(what, value, Origin.MEASURED, reviewer, datetime.now(UTC), question=TUMOR) for what, value in given]
    record_sizes(slide, sizes)


def sign_all(reviewer="Ada", **more):
    for slide, label in zip("abc", ("tumor", "tumor", "normal"), strict=True):
        sign(label, reviewer, slide=slide, **more)


@pytest.mark.parametrize(
    ("mm", "text", "band"),
    [
        (0.2, "0.2 mm", "0.2 mm or less"),
        (0.1 + 0.1 + 1e-12, "0.2 mm", "0.2 mm or less"),
        (0.203, "0.203 mm", "over 0.2 to 2 mm"),
        (1.98, "1.98 mm", "over 0.2 to 2 mm"),
        (2.0, "2 mm", "over 0.2 to 2 mm"),
        (2.04, "2.04 mm", "over 2 mm"),
        (2.004, "2.004 mm", "over 2 mm"),
        (12.34, "12.3 mm", "over 2 mm"),
        (0.004, "0.004 mm", "0.2 mm or less"),
    ],
)
def test_a_size_on_a_limit_is_in_the_lower_band_and_rounding_never_moves_it(mm, text, band):
    assert (LYMPH_NODES.length_text(mm), LYMPH_NODES.name_of(mm)) == (text, band)


def test_the_bands_are_a_setting_and_impossible_figures_are_refused():
    assert saved_bands() == Bands()
    shutil.copy(STORED / "v3" / "size-bands-1.json", data_folder("settings"))
    assert saved_bands() == LYMPH_NODES == Bands.parse("2, 0.2")
    assert {Bands.parse(text) for text in ("0.2,2", "0,2; 2", "0,2 2,0", "0.2 mm, 2 mm")} == {LYMPH_NODES}
    assert (Bands.parse("1,5;3").limits_mm, Bands.parse("1,2,5").limits_mm) == ((1.5, 3), (1, 2, 5))
    assert Bands().length_text(2.04) == "2.04 mm"
    for wrong in ("nan", "-1", "large", "1,5"):
        with pytest.raises(UsageError):
            Bands.parse(wrong)
    with pytest.raises(UsageError, match="millimetres"):
        measure("a", 1500)


def test_a_reviewers_findings_hold_only_their_own_sizes():
    sign_all()
    unmeasured = Findings.by(read(), "Ada")
    assert (unmeasured.positive_slides, unmeasured.largest_mm, unmeasured.involved_share) == (2, None, None)
    assert Findings.of_model(read()).largest_mm == 3
    measure("a", 1.5, 0.2)
    measure("b", 9, 0.9, "Ben")
    measure("c", 8, 0.5)  # It was then called normal.
    assert list(Findings.by(read(), "Ada").lines(LYMPH_NODES).values()) == [
        "tumor in 2 of 3",
        "1.5 mm so far, 1 slide not measured",
        "Not known yet",
        "Not measured",
    ]
    measure("b", 0.3, 0.1)
    whole = Findings.by(read(), "Ada")
    assert (whole.band(LYMPH_NODES), whole.involved_share) == ("over 0.2 to 2 mm", pytest.approx(7 / 50))
    sign(None, slide="c", decision=Decision.NOT_APPLICABLE)
    assert Findings.by(read(), "Ada").involved_share == pytest.approx(7 / 40)


def test_an_outlines_share_leaves_out_the_glass_inside_it():
    slide, tissue = CaseSlide(None, "a", tissue_mm2=3), shapely.box(0, 0, 3000, 1000)

    def shares(*bounds):
        marks = [Mark(outline=Outline(shapely.box(*bounds), ""), use=Use.NOTE)]
        offered = size_choices(slide, 1, tissue, (), marks, TUMOR, "normal")
        return [one.value for one in offered if one.quantity == Quantity.SHARE]

    assert (shares(2000, -1000, 4000, 2000), shares(4000, 0, 5000, 1000)) == ([0.3333], [])


def test_a_sign_off_follows_the_slides_and_says_what_changed_since():
    sign("normal", slide="a")
    with pytest.raises(UsageError):
        read().sign(ADA, "normal")
    sign_all()
    assert read().calls_open_to("Ada") == ["tumor"]
    read().sign(ADA, "tumor", "two nodes")

    def changes():
        return (case := read()).changes_since(case.sign_offs.by("Ada"))

    assert changes() == []
    sign("normal", slide="b")
    measure("a", 1.0)
    move_slide("c", "Ada", beside=["d"])
    move_slide("d", "Ada", beside=["a", "b"], keys=read().keys)
    assert changes() == [
        "The sizes of S24-10400_A changed.",
        "The review of S24-10400_B changed.",
        "S24-10500_A has joined the case.",
        "1 slide left the case.",
    ]
    assert read("Moved from S24-10400").entries == ()
    sign("normal", slide="d")
    read().sign(ADA, "tumor")
    assert changes() == []
    read().record(read().sign_offs.by("Ada").undone())
    assert (read().sign_offs.by("Ada").comment, len(read().entries), len(changes())) == ("two nodes", 3, 4)


def test_a_blinded_reviewer_sees_no_other_opinion_of_a_case(tmp_path):
    sign_all()
    measure("a", 1.5)
    read().sign(ADA, "tumor")
    hidden = read(viewer=BLIND_BEN)
    assert (hidden.entries, hidden.reviewers, Findings.of_model(hidden)) == ((), [], None)
    assert all((one.prediction, one.model_sizes, one.sizes) == (None, ModelSizes(), ()) for one in hidden.slides)
    sign_all("Ben", blinded=True)
    assert read(viewer=BLIND_BEN).entries == ()
    write_case_report(read(viewer=BLIND_BEN), {}, None, Bands(), report := tmp_path / "case.pdf")
    assert ("Nobody" in (text := pdf_text(report)), WITHHELD in text) == (False, True)
    blinded = Background(reviewer=Reviewer("Cy", is_blinded=True))
    assert {review_remark(reviewed(slide, blinded)[0]) for slide in ("a", "unread")} == {WITHHELD}
    read(viewer=BLIND_BEN).sign(BLIND_BEN, "tumor")
    assert not read(viewer=BLIND_BEN).is_withheld
    assert [one.blinded for one in read(viewer=BLIND_BEN).sign_offs.reviews] == [False, True]


def test_a_consensus_on_the_slides_settles_the_case():
    sign_all()
    read().sign(ADA, "tumor")
    for slide in "abc":
        sign("normal", "Ben", slide=slide)
    read().sign(Reviewer("Ben"), "normal")
    assert (read().is_disputed, read().settlement) == (True, "")
    record_review(stored_sign_offs("a", TUMOR).settled_as("tumor", "Ada", ""))
    assert (read().is_disputed, read().settlement) == (
        False,
        "Settled by consensus: tumor. Ben had signed it off as normal.",
    )


def test_a_moved_slide_stays_moved_under_any_name_and_can_go_back():
    move_slide("b", "Ada", name="Frozen")
    assert {name: members for name, (_, members) in groups(NAMES | {"b": "other"}).items()} == {
        "S24-10400": ["a", "c"],
        "Frozen": ["b"],
        "S24-10500": ["d"],
    }
    move_slide("b", "Ada")
    assert groups()["S24-10400"][1] == ["a", "b", "c"]
    namesakes = [Source("x", Path("2024/1/x.svs")), Source("y", Path("2025/1/y.svs"))]
    assert len(group_cases(homes_by_folder(namesakes), ["x", "y"], PlacementReader().read())) == 2


def test_another_computer_knows_the_case_by_its_slides(tmp_path, monkeypatch):
    names = {name * 32: slide for name, slide in NAMES.items()}
    for slide in list(names)[:3]:
        sign("tumor", slide=slide)
    measure("a" * 32, 2.5)
    read(names=names).sign(ADA, "tumor")
    export_reviews(file := tmp_path / "day.slidelight-reviews")
    monkeypatch.setenv("SLIDELIGHT_HOME", str(tmp_path / "other"))
    import_reviews(file)
    case = read("liver", names={"a" * 32: "liver", "b" * 32: "kidney"})
    assert [slide.name for slide in case.slides] == ["liver", "kidney", "Slide not here"]
    assert case.changes_since(case.sign_offs.by("Ada")) == []
    assert (Findings.by(case, "Ada").positive_slides, Findings.by(case, "Ada").largest_mm) == (3, 2.5)


def test_a_model_with_no_classes_gives_no_deposits():
    numbers = [Prediction(Status.OK, text, value=float(text)) for text in ("12.0", "3.5")]
    assert model_summary([*numbers, None], None) == "3.5 to 12.0, 1 with no call"
    slides = [CaseSlide(None, "a", Prediction(Status.OK, "high risk", risk=1.0))]
    case = Case.read("S", slides, (), Question((), is_complete=True), None)
    assert Findings.of_model(case).lines(LYMPH_NODES) == {"Slides": "high risk in 1 of 1"}


def test_tables_have_the_case_and_both_sizes_apart():
    save_bands(LYMPH_NODES)
    sign_all()
    measure("a", 2.0, 0.25)
    move_slide("d", "Ada", name="Mrs Smith")
    rows = [
        PredictionRow(Source(name, Path(name)), one, POSITIVE, None, stored_sign_offs(one, TUMOR), ModelSizes(3.0, 0.5))
        for one, name in NAMES.items()
    ]
    header, cells = prediction_table(["probability_tumor"], rows)
    start = header.index("case")
    assert cells[0][start:] == ["S24-10400", 3.0, 0.5, 2.0, "over 0.2 to 2 mm", 0.25, "Ada"]
    assert cells[1][start:] == ["S24-10400", 3.0, 0.5, None, None, None, None]
    assert cells[3][start] == "Mrs Smith"
    coded = prediction_table([], rows, anonymous=True)
    assert not any(word in str(coded) for word in ("S24", "Smith", "Ada"))


def test_a_report_needs_no_model_and_can_be_anonymous(tmp_path):
    for seed, (name, label) in enumerate({"S24-10400_A": "tumor", "S24-10400_B": "normal"}.items()):
        slide = fingerprint(write_svs(tmp_path / "slides" / f"{name}.svs", section(seed)))
        sign(label, slide=slide, question=None, comment="for Mrs Smith")
        measure(slide, 2.004, 0.5)
    (case,) = cases(tmp_path / "slides", bands="lymph-nodes")
    assert case.model_findings is None
    assert 0.1 < case.findings["Ada"].involved_share < 0.4
    text = pdf_text(case.export(tmp_path / "case.pdf"))
    for words in ("S24-10400_B", "Nobody has signed", "tumor in 1 of 2", "2.004 mm", "over 2 mm", "Mrs Smith"):
        assert words in text
    assert "stage" not in text.lower()
    coded = case.export(tmp_path / "coded.pdf", anonymous=True)
    assert "Reviewer 1: tumor" in (text := pdf_text(coded))
    assert not any(word in text or word.encode() in coded.read_bytes()[-2000:] for word in ("S24-", "Smith", "Ada:"))
