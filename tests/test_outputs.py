"""What an output may replace."""

import json
import os
import shutil

import openpyxl
import pytest
from PIL import Image

from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.tables import LABELS, write_table
from slidelight.exports.formats import FORMATS
from slidelight.exports.options import ExportOptions
from slidelight.exports.prediction_table import PredictionRow, prediction_table
from slidelight.workflows.export import export
from support.exporting import analysed_slide

SMALL, ASKED = ExportOptions(size=300, bare=True), Guard(overwrite=True)
SUFFIXES = [*(format.suffix for format in FORMATS), ".csv", ".xlsx"]


@pytest.fixture
def write(tmp_path):
    source, result, _ = analysed_slide(tmp_path)

    def write(out, guard=Guard()):  # noqa: B008
        if out.suffix in (".csv", ".xlsx"):
            rows = [PredictionRow(Source("a", source.path), None)]
            write_table(out, *prediction_table(list(result.numbers()), rows), guard)
        else:
            export(source, result, out, SMALL, guard=guard)

    return write


def refused(write, out, cause, *guard):
    before = out.read_bytes()
    with pytest.raises(UsageError, match=f"{out.name}: .*{cause}"):
        write(out, *guard)
    assert out.read_bytes() == before


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_an_unchanged_output_is_replaced_unasked(write, tmp_path, home, suffix):
    (out := tmp_path / f"out{suffix}").write_text("slide,label\na,tumor\n")
    refused(write, out, "would replace this")
    out.write_bytes(b"")
    write(out)
    shutil.rmtree(home / "data" / "written")  # As after another version, or on another machine.
    write(out)
    out.write_bytes(out.read_bytes() + b" ")
    refused(write, out, "Slidelight wrote it.*--overwrite")
    refused(write, out, "this input", Guard.of(out, overwrite=True))
    write(out, ASKED)
    write(out)


def test_an_export_that_another_program_saved_again_is_the_users_wherever_it_is(write, tmp_path):
    for name in ("a.geojson", "a.xlsx", "a.png"):
        write(tmp_path / name)
    (tmp_path / "b.geojson").write_text(json.dumps(json.loads((tmp_path / "a.geojson").read_text())))
    (book := openpyxl.load_workbook(tmp_path / "a.xlsx")).properties.lastModifiedBy = "Somebody"
    book.save(tmp_path / "b.xlsx")
    Image.open(tmp_path / "a.png").save(tmp_path / "b.png")
    for name in ("b.geojson", "b.xlsx", "b.png"):
        refused(write, tmp_path / name, "would replace this file")


def test_labels_that_slidelight_saved_are_the_users(write, tmp_path):
    write_table(labels := tmp_path / "labels.csv", ["slide", "label"], [["a", "tumor"]], kind=LABELS)
    refused(write, labels, "would replace this file")


def test_an_input_is_known_through_links_and_nothing_but_a_file_is_replaced(write, tmp_path):
    (table := tmp_path / "labels.csv").write_text("slide,label\n")
    (tmp_path / "link").symlink_to(tmp_path)
    refused(write, tmp_path / "link" / "labels.csv", "this input", Guard.of(table, overwrite=True))
    if hasattr(os, "mkfifo"):
        os.mkfifo(pipe := tmp_path / "pipe.csv")
        with pytest.raises(UsageError, match="pipe"):
            write(pipe, ASKED)
