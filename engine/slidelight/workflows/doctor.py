"""What this installation has to work with."""

import platform
from dataclasses import dataclass

from slidelight.core.home import cache_folder, data_folder
from slidelight.core.logs import log_path
from slidelight.core.progress import Progress
from slidelight.core.threads import usable_cores
from slidelight.core.versions import versions_of
from slidelight.encoders.catalogue import catalogue
from slidelight.encoders.devices import DEVICE_VARIABLE, DeviceError, choose_device, gpus
from slidelight.encoders.own import own_encoders
from slidelight.encoders.unused_gpus import has_nvidia_gpu, unused_gpus
from slidelight.encoders.weights import local_weights
from slidelight.running.worker import Worker

PACKAGES = ("slidelight", "torch", "timm", "openvino", "PySide6-Essentials", "numpy", "h5py")
READERS = {
    "pydicom": "DICOM",
    "pylibCZIrw": "CZI",
    "zarr": "OME-Zarr",
    "imagecodecs": "VSI",
    "tifffile": "OME-TIFF, TIFF",
    "Pillow": "PNG, JPEG, BMP, WebP",
}


@dataclass(frozen=True)
class Diagnosis:
    devices: dict[str, str]
    unused_gpus: dict[str, str]
    """Why each is not used, and what to do."""
    versions: dict[str, str]
    readers: dict[str, str]
    encoders: dict[str, str]
    folders: dict[str, str]


def diagnose_step(_: Progress) -> Diagnosis:
    import openslide
    import psutil
    from huggingface_hub.constants import HF_HUB_CACHE

    versions = {"python": platform.python_version(), "system": platform.platform(), **versions_of(PACKAGES)}
    cpu = f"{platform.machine()}, {usable_cores()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB of memory"
    return Diagnosis(
        devices={"chosen": _chosen_device(), "cpu": cpu, **gpus()},
        unused_gpus=unused_gpus(),
        versions=versions,
        readers={
            f"OpenSlide {openslide.__library_version__}": "SVS, NDPI, MRXS, SCN, BIF, Philips",
            **{f"{package} {number}": READERS[package] for package, number in versions_of(READERS).items()},
        },
        encoders={
            encoder.id: f"{encoder.title}; {encoder.licence}; "
            + (
                f"{encoder.download.megabytes} MB to download"
                if encoder.download and not local_weights(encoder)
                else "on this machine"
            )
            for encoder in (*catalogue().values(), *own_encoders())
        },
        folders={
            "features": str(cache_folder("features")),
            "downloaded weights": HF_HUB_CACHE,
            "weights by hand": str(data_folder("weights")),
            "log": str(log_path()),
        },
    )


def find_unused_gpus(progress: Progress) -> dict[str, str]:
    """Only a machine with such a GPU pays for importing torch, in a process that then ends."""
    if not has_nvidia_gpu():
        return {}
    with Worker(low_priority=True) as worker:
        return worker.call(_unused_gpus_step, progress)


def _unused_gpus_step(_: Progress) -> dict[str, str]:
    return unused_gpus()


def _chosen_device() -> str:
    try:
        return choose_device()
    except DeviceError:
        return f"none: {DEVICE_VARIABLE} names a device that is not available"
