"""The reviews file: its stored sample, what it may not hold, and the files that are refused."""

import base64
import gzip
import json
import shutil

import pytest
import shapely

from slidelight import FileError, export_reviews, import_reviews
from slidelight.core.geometry import Region
from slidelight.reviews import backups
from slidelight.reviews.agreement.model_calls import stored_calls
from slidelight.reviews.case_store import PlacementReader, case_history, size_history
from slidelight.reviews.coverage import Coverage
from slidelight.reviews.database import database_path
from slidelight.reviews.exchange import file
from slidelight.reviews.exchange.rows import checked_row, columns
from slidelight.reviews.store import review_history, stored_marks, stored_seen, stored_sign_offs
from slidelight.slides.entered_scales import entered_scales
from slidelight.slides.fingerprint import fingerprint
from slidelight_app.cli.main import run
from support.homes import at, lines_of, review_row, write_lines
from support.reviews import STORED, TUMOR, sign

SAMPLE, SLIDE = STORED / "v3" / "handover.slidelight-reviews", f"{13:032x}"
ROWS = lines_of(SAMPLE)[1:]
FIRST = {row["table"]: row for row in reversed(ROWS)}


def encoded(data):
    return base64.b64encode(data).decode()


def assert_refused(path, cause):
    before = database_path().exists() and (database_path().read_bytes(), backups.latest_backup().read_bytes())
    with pytest.raises(FileError, match=cause) as refusal:
        import_reviews(path)
    assert refusal.value.path == path
    assert before == (database_path().exists() and (database_path().read_bytes(), backups.latest_backup().read_bytes()))
    assert not entered_scales()


def test_the_stored_sample_opens_whole_and_is_written_back_as_it_was(tmp_path):
    assert FIRST.keys() == columns().keys(), "A new table needs the next version of the file, and a sample."
    assert import_reviews(SAMPLE).reviews_added == 4
    sign_offs = stored_sign_offs(SLIDE, TUMOR)
    assert sign_offs.answers == "Ada: tumor; Ben: normal; Consensus: tumor"
    assert (sign_offs.by("Ada").comment, sign_offs.by("Ben").blinded) == ("Under the capsule", True)
    (mark,) = stored_marks(SLIDE)
    assert (mark.outline.name, mark.outline.shape.bounds, mark.label) == ("Deposit", (10, 20, 110, 220), "tumor")
    assert Coverage(Region(0, 0, 512, 512), stored_seen(SLIDE)["Ada"]).cells.mean() == 0.5
    case = PlacementReader().read().by_slide[SLIDE]
    assert (case.name, case_history([SLIDE], case.keys)[0].review.comment) == ("Axilla", "One node")
    assert (size_history(SLIDE)[0].value, stored_calls()[SLIDE][0].call) == (1.4, "tumor")
    assert entered_scales() == {SLIDE: 0.5}
    assert lines_of(export_reviews(tmp_path / "again").path)[1:] == ROWS


@pytest.mark.parametrize("version", ["v1/home/data/reviews", "v2"])
def test_a_released_database_is_backed_up_whole(version, tmp_path):
    shutil.copy(STORED / version / "reviews.sqlite", database_path())
    written = export_reviews(tmp_path / "backup")
    with at(tmp_path / "new"):
        assert import_reviews(written.path).reviews_added == written.reviews > 0
        assert lines_of(export_reviews(tmp_path / "again").path) == lines_of(written.path)


def test_the_command_line_hands_over_the_slides_given_and_names_none(tumor_slide, tmp_path, capsys):
    slide, out = shutil.copy(tumor_slide[0], tmp_path / "Smith-77.tiff"), tmp_path / "for-Jones"
    sign("tumor", slide=fingerprint(slide))
    sign("normal", slide="another")
    assert run(["reviews", "export", str(slide), "--out", str(out)]) == 0
    assert "Saved 1 review and 0 outlines, of 1 slide" in capsys.readouterr().out
    content = out.read_bytes() + gzip.decompress(out.read_bytes())
    assert not [word for word in ("Smith", "Jones", tmp_path.name, "another") if word.encode() in content]
    with at(tmp_path / "other"):
        assert run(["reviews", "import", str(out), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["reviews_added"] == 1
        assert stored_sign_offs(fingerprint(slide), TUMOR).label == "tumor"
        assert run(["reviews", "restore", str(out)]) == 1
        assert "reviews import" in capsys.readouterr().err


def test_an_export_replaces_no_reviews_that_are_only_in_that_file(tmp_path):
    backup = shutil.copy(SAMPLE, tmp_path / "backup")
    with pytest.raises(FileError, match="Import it first"):
        export_reviews(backup)
    assert import_reviews(backup).reviews_added == 4
    sign("normal")
    assert export_reviews(backup).reviews == 5
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileError, match="is not a reviews file"):
        export_reviews(notes)


def test_a_file_that_is_cut_short_or_has_a_byte_changed_is_refused(tmp_path):
    sign("normal")
    whole, path = SAMPLE.read_bytes(), tmp_path / "damaged"
    for place in (*range(10, len(whole), 37), len(whole) - 1):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]):
            path.write_bytes(content)
            assert_refused(path, "damaged|not a reviews file")
    assert_refused(write_lines(path, ROWS[:-1], rows=len(ROWS)), "damaged")
    assert_refused(write_lines(path, [*ROWS, ROWS[0]]), "repeats")


def test_foreign_newer_and_oversized_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "given"
    assert_refused(path, "no such file")
    assert_refused(tmp_path, "a folder")
    assert_refused(STORED / "v2" / "reviews.sqlite", "reviews restore")
    for content in (b"", b"slide,label\n", gzip.compress(b'{"version": 1}\n'), gzip.compress(b"[" * 5000)):
        path.write_bytes(content)
        assert_refused(path, "not a reviews file")
    assert_refused(write_lines(path, [{"table": "future"}], version=2), "newer version")
    monkeypatch.setattr(file, "MAX_BYTES", 2000)
    assert_refused(SAMPLE, "larger than")


NESTED = b"\x01\x07\0\0\0\x01\0\0\0" * 100_000 + shapely.Point(0, 0).wkb
WRONG = [
    ("reviews", "decision", "maybe"),
    ("reviews", "reviewer", None),
    ("reviews", "comment", "\ud800"),
    ("reviews", "label", 3),
    ("reviews", "time", "9999-12-31T23:59:59-12:00"),
    ("reviews", "position", 2**63 - 1),
    ("reviews", "seen_share", float("nan")),
    ("reviews", "model_question", '{"classes": [1]}'),
    ("reviews", "model_question", "[]"),
    ("reviews", "number", 1),
    ("marks", "shape", encoded(shapely.Point(0, float("inf")).wkb)),
    ("marks", "shape", encoded(shapely.box(0, 0, 1, 1).wkb[:-9])),
    ("marks", "shape", encoded(NESTED)),
    ("marks", "colour", "[300, 0, 0]"),
    ("marks", "versions", ""),
    ("seen", "cells", encoded(gzip.zlib.compress(bytes(10**6)))),
    ("sizes", "value", -1),
    ("scales", "slide_fingerprint", "../outside"),
    ("scales", "mpp", 0),
    ("aliases", "table", "sqlite_master"),
]


def test_one_wrong_value_refuses_the_whole_file(tmp_path):
    for table, column, value in WRONG:
        path = write_lines(tmp_path / "wrong", [review_row("sound"), FIRST[table] | {column: value}])
        assert_refused(path, "damaged .entry 2 has")


def test_every_kind_of_shape_travels():
    ring = "(0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1)"
    mixed = f"GEOMETRYCOLLECTION (POINT (1 2), MULTIPOLYGON (({ring})), POLYGON EMPTY, MULTIPOINT EMPTY)"
    for shape in shapely.from_wkt([mixed, "LINESTRING Z (0 0 1, 2 2 1)", f"POLYGON ({ring})"]):
        plain = {name: value for name, value in FIRST["marks"].items() if name != "table"}
        assert checked_row("marks", plain | {"shape": encoded(shape.wkb)})["shape"] == shape.wkb


def test_an_entry_that_contradicts_its_own_copy_undoes_the_import(tmp_path):
    import_reviews(write_lines(tmp_path / "first", [row := review_row("a")]))
    altered = [review_row("b"), row | {"label": "normal"}, FIRST["scales"]]
    assert_refused(write_lines(tmp_path / "altered", altered), "has been altered")
    assert not review_history("b")
