"""The workers that share a batch of slides on one machine's GPUs."""

import os
from collections.abc import Mapping, Sequence

from slidelight.encoders.devices import DEVICE_VARIABLE, free_gpu_bytes, has_gpu_driver
from slidelight.progress import SILENT, Progress
from slidelight.running.runner import Runner
from slidelight.running.threads import usable_cores
from slidelight.running.worker import Worker

CORES_PER_WORKER = 4
"""Reading holds Python's lock for up to a quarter of its time, so one process cannot use many more cores than this."""
BYTES_PER_WORKER = 12e9
"""Room for the largest encoder of the catalogue, and its batches."""
MAX_WORKERS_PER_GPU = 4


class GpuTeam(Worker):
    """A worker that is joined by others for a batch of slides: one for each further GPU, and more for a large one.

    While one worker opens a slide, finds its tissue or writes its features, the others keep their GPU busy.
    """

    def __init__(self, *, low_priority: bool = False, devices: Sequence[str] | None = None) -> None:
        super().__init__(low_priority=low_priority)
        self._devices = devices
        self._others: list[Worker] = []

    def lanes(self) -> Sequence[Runner]:
        if self._devices is None:
            self._devices = self.call(_devices_step, SILENT) if has_gpu_driver() else []
        self._others = self._others or [
            Worker(low_priority=self._low_priority, environment={DEVICE_VARIABLE: device})
            for device in self._devices[1:]
        ]
        return [self, *self._others]

    def close(self) -> None:
        for worker in self._others:
            worker.close()
        super().close()


def devices_of_workers(free_bytes: Mapping[str, int], cores: int) -> list[str]:
    """Return each worker's device, with the first worker of every GPU before the second of any."""
    by_cores = min(cores // CORES_PER_WORKER // max(1, len(free_bytes)), MAX_WORKERS_PER_GPU)
    return [
        device
        for number in range(max(1, by_cores))
        for device, free in free_bytes.items()
        if number == 0 or free >= (number + 1) * BYTES_PER_WORKER
    ]


def _devices_step(_: Progress) -> list[str]:
    return [] if DEVICE_VARIABLE in os.environ else devices_of_workers(free_gpu_bytes(), usable_cores())
