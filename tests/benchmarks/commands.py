"""Each job once its slides are embedded, through the command line and the library, on a small and a large cohort."""

import shutil
import warnings

from harness import SLIDELIGHT, make_slide, output_of, report, scratch, seconds_of, tool

import slidelight

ENCODER = "resnet18"


def command(*arguments):
    return output_of(*SLIDELIGHT, *arguments)


def timed(folder, jobs):
    """Each job starts with the features cached, and no result."""
    figures = {}
    for name, (function, *arguments) in jobs.items():
        shutil.rmtree(folder / "cache/results", ignore_errors=True)
        figures[name] = round(seconds_of(function, *arguments), 1)
    return figures


def cohort_jobs(folder, slides, unseen):
    model, out = folder / "a.slidelight", folder / "out"
    return {
        "check": (command, "check", slides),
        "train": (command, "train", slides, "--out", model, "--encoder", ENCODER),
        "slidelight.train": (slidelight.train, slides, model, ENCODER),
        "predict": (command, "predict", model, unseen, "--out", out),
        "slidelight.predict": (slidelight.predict, model, unseen),
        "evaluate": (command, "evaluate", model, unseen, "--out", out / "evaluation"),
        "slidelight.evaluate": (slidelight.evaluate, model, unseen, out / "evaluation"),
    }


def slide_jobs(folder, slide):
    model = folder / "a.slidelight"
    return {
        "export": (command, "export", model, slide, "--out", folder / "a.png"),
        "Prediction.export": (lambda: slidelight.predict(model, slide)[0].export(folder / "a.png"),),
    }


def main():
    warnings.simplefilter("ignore")
    with scratch() as folder:
        for count in (12, 120):
            for split in ("train", "valid"):
                tool("make_cohort.py", folder / f"{split}{count}", "--slides", count, "--split", split)
            slides, unseen = (folder / f"{split}{count}" / "slides" for split in ("train", "valid"))
            for inputs in (slides, unseen):
                command("embed", inputs, "--out", folder / "features", "--encoder", ENCODER)
            if count == 12:  # A script imports torch once, whatever it goes on to do.
                slidelight.train(slides, folder / "a.slidelight", ENCODER)
            report({"slides": count} | timed(folder, cohort_jobs(folder, slides, unseen)))
        for width, height in ((26880, 21120), (85000, 66800)):
            slide = make_slide(folder / f"{width}.svs", width, height)
            tiles = len(slidelight.embed(slide, ENCODER))
            report({"tiles": tiles} | timed(folder, slide_jobs(folder, slide)))


if __name__ == "__main__":
    main()
