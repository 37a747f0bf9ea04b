"""A few patches in PatchCamelyon's files."""

import gzip

import h5py
import numpy as np

NORMAL, TUMOR, MISSED = "camelyon16_train_normal_001", "camelyon16_train_tumor_002", "camelyon16_train_tumor_003"
SPLITS = {
    "train": [(NORMAL, 0), (TUMOR, 1), (NORMAL, 0), (TUMOR, 0)],
    "valid": [(MISSED, 0)],
    "test": [("camelyon16_test_001", 1), ("camelyon16_test_002", 0), ("camelyon16_test_001", 0)],
}
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 96, 96, 3), np.uint8)


def file(folder, split, part):
    return folder / f"camelyonpatch_level_2_split_{split}_{part}"


def write_pcam(folder):
    """PatchCamelyon's layout, with the validation files still packed."""
    folder.mkdir()
    for split, rows in SPLITS.items():
        labels = np.array([label for _, label in rows], np.uint8).reshape(-1, 1, 1, 1)
        for name, values in (("x", PIXELS[: len(rows)]), ("y", labels)):
            with h5py.File(path := file(folder, split, f"{name}.h5"), "w") as stored:
                stored[name] = values
            if split == "valid":
                path.with_suffix(".h5.gz").write_bytes(gzip.compress(path.read_bytes()))
                path.unlink()
        lines = [f"{row},0,0,{bool(label)},{bool(label)},{name}" for row, (name, label) in enumerate(rows)]
        header = ",coord_y,coord_x,tumor_patch,center_tumor_patch,wsi"
        file(folder, split, "meta.csv").write_text("\n".join([header, *lines, ""]))
    return folder
