"""Changes to a cohort, as the first version of their file holds them."""

import os
from pathlib import Path

import pytest

from slidelight.cohorts.draft import Draft, Edits
from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.cohorts.saved_edits import KeptEdits, edits_file, load_edits, save_edits
from slidelight.core.errors import FileError
from support.cohorts import touch

STORED = Path(__file__).parent / "stored" / "v2" / "cohort-edits.json"


def test_stored_edits_are_made_again_and_those_of_absent_slides_are_kept(tmp_path):
    touch(tmp_path, "a/1.svs", "a/2.svs", "b/3.svs", "Unknown/4.svs")
    edits = load_edits(STORED).edits["/"]
    draft = Draft.of(read_cohort(tmp_path)).with_edits(edits)
    cohort = draft.cohort()
    assert [(m.source.name, m.label, m.patient) for m in cohort.samples] == [
        ("1", "b", "P7"),
        ("3", "b", None),
        ("4", "a", None),
    ]
    assert (cohort.negative, cohort.problems) == ("a", ())
    assert draft.edits(edits) == edits


def test_stored_endpoints_and_covariates_are_read_and_an_earlier_label_column_becomes_an_endpoint(tmp_path):
    kept = load_edits(STORED.parents[1] / "v3" / STORED.name)
    assert kept.endpoints == (
        Endpoint(task="survival", column="days", event_column="died", event_values=("2",)),
        Endpoint(task="ordinal", column="grade", order=("quiet", "wild")),
    )
    assert kept.applied_to(Labelling()).covariates == ("age",)
    (file := tmp_path / "edits.json").write_text('{"version": 1, "columns": {"label": "MSI", "patient": "id"}}')
    assert load_edits(file) == KeptEdits(columns={"patient": "id"}, endpoints=[Endpoint(column="MSI")])


def test_a_label_that_was_since_corrected_in_the_table_is_not_overruled(tmp_path):
    touch(tmp_path, "1.svs", "2.svs")
    (table := tmp_path / "labels.csv").write_text("slide,label\n1,corrected\n2,a\n")
    edits = Edits({"1.svs": ("a", "b"), "2.svs": ("a", "b")})
    assert list(Draft.of(read_cohort(tmp_path, Labelling(table))).with_edits(edits).labels.values()) == [
        "corrected",
        "b",
    ]


def test_the_file_is_private_and_a_newer_one_is_refused(tmp_path):
    save_edits(file := edits_file(tmp_path, Labelling()), KeptEdits(sheet="Labels"))
    assert load_edits(file).sheet == "Labels"
    assert os.name == "nt" or file.stat().st_mode & 0o077 == 0
    file.write_text('{"version": 3}')
    with pytest.raises(FileError, match="newer Slidelight"):
        load_edits(file)
