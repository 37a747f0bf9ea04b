"""Each command in the docs is parsed. Each section's commands are run in order, or skipped for what they need."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import shapely
import tifffile
from PIL import Image

from slidelight.annotations.outline import Outline
from slidelight.cohorts.synthetic import draw_slide
from slidelight.core.runner import IN_PROCESS
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks
from slidelight.running.worker import Worker
from slidelight.slides.fingerprint import fingerprint
from slidelight_app.cli.main import command_line, run
from support.docs import PAGES, command_examples, sections

CLASSES = "normal", "tumor"
QUICKER = {
    "teach": {"--encoder": "resnet18"},
    "check": {"--encoder": "resnet18"},
    "embed": {"--encoder": "resnet18"},
    "train": {"--encoder": "resnet18", "--epochs": "1", "--folds": "2"},
    "compare": {"--encoder": "resnet18", "--epochs": "1", "--folds": "2"},
    "pretrain": {"--epochs": "1", "--epoch-tiles": "16", "--batch": "16", "--encoder": "resnet18"},
    "finetune": {"--epochs": "1", "--sample": "2"},
}
"""Options that shorten a command, where its example does not set them."""
NEEDS = {
    "--cluster": "a Dask cluster",
    "downloads/": "PatchCamelyon's files",
    "camelyon16/": "Camelyon16's slides",
    "mosaics": "the mosaics from ../shared, and minutes of training",
    "aggregator.pth": "published checkpoints, with an embedder",
    "kaiko-vits16": "its publisher's server",
    "BACKUP": "a reviews database that was lost",
}
"""Why a section with one of these words cannot run here. Any other missing input fails its section."""
EXAMPLES = {
    f"{page.name}: {heading}": examples
    for page in PAGES
    for heading, text in sections(page).items()
    if (examples := command_examples(text, ["slidelight"]))
}


def parsed(arguments):
    return command_line().parse_args(arguments, exit_on_error=False)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_are_valid(page):
    assert all(parsed(arguments) is not None for arguments in command_examples(page.read_text("utf-8")))


@pytest.fixture
def study(small_cohort, small_model, tumor_slide, session_home, home, tmp_path, monkeypatch):
    """A folder with something under each name that the docs use. Steps run in this process, which has torch loaded."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(session_home / "cache/features", home / "cache/features")
    monkeypatch.setattr(Worker, "start", lambda _: None)
    monkeypatch.setattr(Worker, "call", lambda _, *arguments, **options: IN_PROCESS.call(*arguments, **options))
    for name in ("study", "cohort", "slides"):
        shutil.copytree(small_cohort, name)
    for name in ("model.slidelight", "MODEL"):
        shutil.copy(small_model, name)
    for name in ("SLIDE", "FOLDER/new.tiff", "new_slides/case.svs"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(tumor_slide[0], name)
    labels = pd.DataFrame({"slide": path.stem, "label": path.parent.name} for path in small_cohort.rglob("*.tiff"))
    labels.to_csv("labels.csv", index=False)
    labels.to_excel("labels.xlsx", index=False)
    number = pd.Series(range(len(labels)))
    clinical = {"os_days": 900 - 80 * number, "died": 1 * (number > 0), "purity": number / 10, "age": 50 + number % 4}
    clinical |= {"grade": "G" + (1 + number // 5).astype(str), "sex": ["F", "M"] * 5}
    pd.DataFrame({"slide": labels.slide, **clinical}).to_csv("clinical.csv", index=False)
    Path("new.csv").write_text("slide,age,sex\ncase,52,F")
    labels.assign(slide="p" + labels.slide).set_axis(["PATIENT", "label"], axis=1).to_csv("clini.csv", index=False)
    pd.DataFrame({"PATIENT": "p" + labels.slide, "FILENAME": labels.slide}).to_csv("slide.csv", index=False)


def draw_other_laboratory():
    for seed, folder in enumerate(["outside"] * 4 + ["local"] * 4):
        draw_slide(Path(folder, ("normal", "tumor")[seed % 2], f"o{seed}.tiff"), 200 + seed, seed % 2, (896, 896))
    Path("outlines").mkdir()
    square = {"type": "Polygon", "coordinates": [[[300, 300], [600, 300], [600, 600], [300, 600], [300, 300]]]}
    for name in ("o1", "o3"):
        Path("outlines", f"{name}.geojson").write_text(json.dumps({"type": "Feature", "geometry": square}))


def cut_cores():
    for number, path in enumerate(sorted(Path("study").rglob("*.tiff"))):
        Path("cores", path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(tifffile.imread(path)).resize((448, 448)).save(f"cores/{path.parent.name}/{number}.png")


def mark_slides():
    for path in ("new_slides/case.svs", next(Path("slides/tumor").iterdir())):
        marks = [
            Mark(Outline(shapely.box(x, 400, x + 300, 700)), Use.CLASS, question=Question(CLASSES), label=label)
            for x, label in zip((300, 700), CLASSES, strict=True)
        ]
        save_marks(fingerprint(Path(path)), marks, author="Ada")


def words_of(section):
    return {word for example in EXAMPLES[section] for word in example}


def case_of(section):
    skips = [pytest.mark.skip(f"{section} needs {NEEDS[word]}") for word in words_of(section) & set(NEEDS)]
    return pytest.param(section, marks=skips)


@pytest.mark.parametrize("section", [case_of(section) for section in EXAMPLES])
def test_the_commands_of_a_section_run(section, study, capsys):
    if "outside/" in words_of(section):
        draw_other_laboratory()
    if "cores/" in words_of(section):
        cut_cores()
    if section.startswith("teaching.md"):
        mark_slides()
    for example in EXAMPLES[section]:
        arguments = ["resnet18" if word == "dino-vits16" else word for word in example]
        for option, value in QUICKER.get(arguments[0], {}).items():
            arguments += [] if option in arguments else [option, value]
        assert run(arguments) == 0, (example, capsys.readouterr().err)
        assert Path(parsed(arguments).kwargs.get("out", ".")).exists()


def test_the_worked_study_is_among_them():
    commands = [example[0] for example in EXAMPLES["study.md: A worked study"]]
    assert set(commands) == {"check", "compare", "train", "evaluate", "recalibrate", "explore", "export"}
