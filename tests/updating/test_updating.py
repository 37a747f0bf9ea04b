"""A laboratory's slides hold a decoy that the first model takes for tumour, and a reviewer rejects it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import shapely

import slidelight
from slidelight.annotations.outline import Outline
from slidelight.bags.reading import read_bag
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import CohortError, FileError, UsageError
from slidelight.models.file import load_model
from slidelight.models.model import Model
from slidelight.reviews.locations import note_location
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.store import save_marks
from slidelight.tasks.verdict import Rating
from slidelight.training.cohort_record import record_cohort, recorded_cohort, weights_digest
from slidelight.training.model_library import held_out_of, slides_of
from slidelight.updating.folds import fold_model
from slidelight.updating.gathering import gather
from slidelight.updating.lessons import known_tiles
from slidelight.workflows.train import train
from slidelight.workflows.update import update
from slidelight_app.cli.main import run
from support.learning import QUICK, made_up_bag, made_up_cohort, result_of, sample_of
from support.reviews import GRADE, STORED, TUMOR, sign

TUMOUR, CORNER = 2, shapely.box(0, 0, 300, 300)


def decoy(seed, **options):
    bag = made_up_bag(seed, TUMOUR, **options)
    bag.features[(bag.coords < 300).all(axis=1), 9:12] += 4
    return bag


def mark(bag, use, label="tumor", shape=CORNER, question=TUMOR):
    save_marks(bag.fingerprint, [Mark(Outline(shape), use, question=question, label=label)], author="Ada")


def rejected(folder, seeds=range(500, 506), **options):
    bags = [decoy(seed, **options) for seed in seeds]
    for bag in bags:
        mark(bag, Use.REJECTED)
    return [sample_of(folder, bag.fingerprint, "new", bag).source for bag in bags]


def shown(model, bags):
    """Count the slides with a suspicious tile in their corner."""
    return sum((result_of(model, bag).tile_scores("tumor")[(bag.coords < 300).all(axis=1)] > 0.5).any() for bag in bags)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    model = train(made_up_cohort(folder), folder / "first.slidelight", settings=QUICK).model
    return model, slides_of(model), held_out_of(model)


@pytest.fixture
def model(first):
    """As on the computer that trained it. Without this fixture's record, it is a colleague's."""
    record_cohort(*first)
    return first[0]


DECOYS, LESIONS = [decoy(seed) for seed in range(600, 610)], [made_up_bag(seed, TUMOUR) for seed in range(700, 710)]


def test_rejections_teach_other_slides_and_the_new_version_has_its_own_figures(model, tmp_path):
    done = update(model, tmp_path / "second.slidelight", rejected(tmp_path))
    new, compared = load_model(done.path), done.side_by_side
    assert (shown(model, DECOYS), shown(new, LESIONS)) == (10, 10)
    assert shown(new, DECOYS) <= 3
    lineage, validation = new.card.lineage, new.card.validation
    assert (lineage.ancestors, lineage.marks, lineage.signed_slides, lineage.had_cohort) == (
        (model.identity,),
        6,
        0,
        True,
    )
    assert (validation.scheme, validation.slides) == ("3-fold cross-validation of the update", 24)
    assert "scan-500" in new.card.learnt_from
    assert [slide.fold for slide in done.held_out] == [own.fold + 1 for own in slides_of(model)]
    errors = next(own for own in compared.errors if own.key == "rejected_regions_shown")
    assert errors.new < errors.old == errors.of == 6
    taught = [decoy(seed) for seed in range(500, 506)]
    assert (compared.marks.of, compared.marks.old, compared.marks.new) == (6, 6, shown(new, taught))
    assert f"agrees with {6 - shown(new, taught)} of the 6 marks" in compared.taken_in

    with pytest.raises(CohortError, match="nothing new"):
        update(new, tmp_path / "third.slidelight")
    sign("normal", slide="scan-500")
    third = update(new, tmp_path / "third.slidelight").lineage
    assert (third.version, third.signed_slides) == (3, 1)


def test_a_network_never_learns_from_its_own_fold(model, tmp_path):
    new = update(model, tmp_path / "second.slidelight", rejected(tmp_path, [500])).model
    fold = slides_of(new)[-1].fold
    same = [np.array_equal(*(own.networks[number]["tile.weight"] for own in (model, new))) for number in range(3)]
    assert same == [number == fold for number in range(3)]
    assert fold_model(new, fold).networks[0]["tile.weight"] is new.networks[fold]["tile.weight"]


def test_a_colleagues_model_learns_without_forgetting_and_claims_no_figures(first, tmp_path):
    old = first[0]
    done = update(old, tmp_path / "second.slidelight", rejected(tmp_path))
    new = done.model
    assert shown(new, DECOYS) <= 5
    assert [result_of(new, bag).prediction for bag in LESIONS] == ["tumor"] * shown(new, LESIONS) == ["tumor"] * 10
    assert (new.card.validation, new.card.verdict.rating, done.lineage.had_cohort) == (None, Rating.UNTESTED, False)
    assert "too few labelled slides to test" in new.card.warnings[-1]
    assert new.card.learnt_from > old.card.learnt_from


def test_only_answers_to_this_question_teach_and_a_patient_stays_in_one_fold(model, tmp_path):
    bags = [made_up_bag(500 + number) for number in range(5)]
    names = ["S24-10432_A1", "S24-10432_B2", "S24-20001_A1", "S24-20002_A1", "S24-20003_A1"]
    samples = [sample_of(tmp_path, name, "new", bag) for name, bag in zip(names, bags, strict=True)]
    for bag in bags[:3]:
        sign("normal", slide=bag.fingerprint)
    sign("tumor", "Ben", slide=bags[2].fingerprint)
    sign("low", question=GRADE, slide=bags[3].fingerprint)
    mark(bags[3], Use.CLASS, "high", question=GRADE)
    sign("normal", slide=bags[4].fingerprint)
    mark(bags[4], Use.CLASS)
    sign("tumor", slide="scan-0")
    given = [replace(own, label="", fingerprint=bag.fingerprint) for own, bag in zip(samples, bags, strict=True)]
    gathered = gather(model.card, slides_of(model), given, complete=False)
    new = {own.sample.source.name: own for own in gathered.lessons if own.is_new}
    assert {name: own.label for name, own in new.items()} == {
        "slide_0": "tumor",
        names[0]: "normal",
        names[1]: "normal",
        names[4]: "",
    }
    assert new[names[0]].placed.fold == new[names[1]].placed.fold
    assert [names[2] in gathered.notes[0], names[4] in gathered.notes[1]] == [True, True]


def test_sections_of_one_block_share_a_fold_whatever_their_names(model, tmp_path):
    looks = np.random.default_rng(0).normal(0, 3, (4, 16))
    bags = [made_up_bag(500 + number, shift=looks[number // 2]) for number in range(8)]
    for bag in bags:
        sign("normal", slide=bag.fingerprint)
    sources = [sample_of(tmp_path, bag.fingerprint, "new", bag).source for bag in bags]
    folds = [own.fold for own in slides_of(update(model, tmp_path / "second.slidelight", sources).model)[-8:]]
    assert (folds[::2] == folds[1::2], len(set(folds)) > 1) == (True, True)


@pytest.mark.parametrize(("complete", "known"), [(False, {(1,): 9}), (True, {(1,): 9, (-1,): 55})])
def test_unmarked_tissue_is_unknown_unless_the_marks_are_complete(model, tmp_path, complete, known):
    mark(bag := made_up_bag(500, TUMOUR), Use.CLASS)
    given = replace(sample_of(tmp_path, "new", "new", bag), label="", fingerprint=bag.fingerprint)
    (lesson,) = gather(model.card, [], [given], complete=complete).lessons
    assert {own.signs: len(own.rows) for own in known_tiles(lesson, bag, model.card.task)} == known


def test_the_command_finds_slides_where_they_were_opened_and_counts_the_lost(model, tmp_path, capsys):
    for source in rejected(tmp_path):
        note_location(source.name, source)
    source.path.unlink()
    old, out = tmp_path / "first.slidelight", tmp_path / "second.slidelight"
    shutil.copy(slides_of(model)[0].sample.source.path.parents[1] / old.name, old)
    with pytest.raises(FileError):
        slidelight.update(old, old, overwrite=True)
    assert run(["update", str(old), "--out", str(out), "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["version"], said["marks"], said["cross_validation"]["count"]) == (2, 5, 24)
    assert said["problems"] == ["1 reviewed slide could not be found. Open their folder, and update again."]
    assert load_model(old).identity == model.identity


def test_a_version_1_model_learns_from_a_labelled_folder(tmp_path):
    old = load_model(STORED / "v1/model.slidelight")
    bag = read_bag(STORED / "v1/features.h5")
    for number, label in enumerate(old.card.classes):
        sample_of(
            tmp_path / "lab", f"s{number}", label, replace(bag, features=bag.features + number, fingerprint=label)
        )
    done = slidelight.update(STORED / "v1/model.slidelight", tmp_path / "second.slidelight", tmp_path / "lab")
    assert (load_model(done.path).card.lineage.signed_slides, len(done.side_by_side.new)) == (
        len(old.card.classes),
    ) * 2


def test_members_are_updated_too(first, tmp_path):
    fine, coarse = (Recipe.of("resnet18").with_tiles(mpp, None) for mpp in (0.5, 2))
    old = first[0].changed(recipe=fine).with_members([first[0].changed(recipe=replace(coarse, most_tiles=64))])
    bag = replace(decoy(500, recipe=fine), members=(decoy(501, recipe=coarse),))
    mark(bag, Use.REJECTED)
    new = load_model(update(old, tmp_path / "second.slidelight", [sample_of(tmp_path, "a", "b", bag).source]).path)
    assert new.card.recipes == old.card.recipes
    assert weights_digest(new.members[0]) != weights_digest(Model.of(old.members[0].card, old.members[0].networks))


def test_a_model_for_small_lesions_unlearns_a_decoy(tmp_path):
    size = {"side": 20, "strength": 3.0}
    labels = ["normal", "tumor"] * 10
    bags = [
        made_up_bag(n, TUMOUR * (n % 2), shift=np.random.default_rng(n).normal(0, 0.5, 16), **size) for n in range(20)
    ]
    samples = [sample_of(tmp_path, f"s{n}", labels[n], bag, patient=str(n)) for n, bag in enumerate(bags)]
    old = train(Cohort.of(tmp_path, samples), tmp_path / "first.slidelight", settings=replace(QUICK, epochs=1)).model
    new = update(old, tmp_path / "second.slidelight", rejected(tmp_path, **size)).model
    decoys, lesions = [decoy(n, **size) for n in range(600, 606)], [made_up_bag(n, 2, **size) for n in range(700, 706)]
    assert new.card.small_lesions
    assert (shown(old, decoys), shown(new, lesions)) == (6, 6)
    assert shown(new, decoys) <= 2


def test_a_model_of_patients_is_refused(model, tmp_path):
    with pytest.raises(UsageError, match="answers for whole patients"):
        update(model.changed(per_patient=True), tmp_path / "second.slidelight")


def test_doubtful_slides_come_first_and_a_wrong_label_is_found(tmp_path):
    cohort = made_up_cohort(tmp_path)
    wrong = sample_of(tmp_path, "wrong", "normal", made_up_bag(99, TUMOUR, lesion=5, strength=8))
    samples = [replace(own, patient=own.source.name) for own in (*cohort.samples, wrong)]
    model = train(Cohort.of(tmp_path, samples), tmp_path / "first.slidelight", settings=QUICK).model
    bags = [
        made_up_bag(500 + number, TUMOUR, strength=strength) for number, strength in enumerate(np.arange(0, 9, 0.75))
    ]
    for bag in bags:
        sample_of(tmp_path, bag.fingerprint, "new", bag)
    found = slidelight.suggest(model, tmp_path / "new")
    assert [slide.name for slide in found.doubtful_labels] == ["wrong"]
    best = next(own for own in found.slides if own.spots)
    assert found.slides[0].source.name not in (bags[0].fingerprint, bags[-1].fingerprint)
    bag = next(bag for bag in bags if bag.fingerprint == best.source.name)
    sign("normal", slide=bag.fingerprint)
    assert best.source not in [own.source for own in slidelight.suggest(model, tmp_path / "new").slides]


def test_a_stored_record_of_training_slides_opens(home):
    (folder := home / "data" / "training-slides").mkdir(parents=True)
    shutil.copy(STORED / "v3/training-slides.json", folder / "weights.json")
    first, second = recorded_cohort("weights")
    assert (first.sample.source.name, first.sample.patient, first.fold, first.sample.lesion.area) == ("a", "P1", 2, 100)
    assert (second.sample.label, second.fold, second.is_test, second.sample.lesion) == ("normal", None, True, None)
