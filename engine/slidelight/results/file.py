"""The result file."""

import json
from dataclasses import fields
from pathlib import Path

from slidelight.bags.hdf5 import (
    new_hdf5,
    read_array,
    read_ink,
    read_tissue,
    reading_hdf5,
    write_coords,
    write_ink,
    write_tissue,
)
from slidelight.core.errors import FileError
from slidelight.results.result import Result
from slidelight.tasks.prediction import Doubt, Status

FORMAT_VERSION = 3
VERSION_ATTRIBUTE = "slidelight_result"
DATASETS = {
    "attention": "attention",
    "tile_probability": "tile_probability",
    "lost": "lost_coords",
    "coords": "coords",
    "poor": "poor",
    "border_scores": "border_scores",
    "overlapping": "overlapping_coords",
}


def write_result(result: Result, path: Path, *, private: bool = False) -> None:
    with new_hdf5(path, private=private) as file:
        write_coords(file, result.coords, result.side_px)
        for name, dataset in DATASETS.items():
            if dataset not in file and (values := getattr(result, name)) is not None and len(values):
                file.create_dataset(dataset, data=values.view("u1") if name == "poor" else values, fletcher32=True)
        write_ink(file, result.ink)
        write_tissue(file, result.tissue)
        names = (field.name for field in fields(result) if field.name not in (*DATASETS, "ink", "tissue"))
        summary = {name: getattr(result, name) for name in names}
        file.attrs.update(
            {VERSION_ATTRIBUTE: FORMAT_VERSION, "classes": result.classes, "summary": json.dumps(summary)}
        )


def read_result(path: Path) -> Result:
    with reading_hdf5(path) as file:
        if file.attrs[VERSION_ATTRIBUTE] > FORMAT_VERSION:
            raise FileError(path, "a newer version of Slidelight wrote this result. Update Slidelight to read it.")
        values = json.loads(file.attrs["summary"]) | {
            name: read_array(file, dataset) for name, dataset in DATASETS.items()
        }
        values |= {
            "ink": read_ink(file),
            "tissue": read_tissue(file),
            "classes": tuple(values["classes"]),
            "notes": tuple(values["notes"]),
            "interval": tuple(values["interval"]) if values.get("interval") else None,
            "status": Status(values["status"]),
            "doubt": Doubt(values["doubt"]) if values.get("doubt") else None,
            "poor": None if values["poor"] is None else values["poor"].astype(bool),
        }
        return Result(**values)
