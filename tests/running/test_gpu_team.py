import pytest

from slidelight.encoders import devices
from slidelight.running.gpu_team import devices_of_workers


@pytest.mark.parametrize(
    ("free_gb", "cores", "expected"),
    [
        ([], 16, []),
        ([4], 2, [0]),
        ([11], 32, [0]),
        ([24.5], 16, [0, 0]),
        ([79], 8, [0, 0]),
        ([79], 128, [0, 0, 0, 0]),
        ([79, 79], 4, [0, 1]),
        ([8, 79], 24, [0, 1, 1, 1]),
    ],
)
def test_a_gpu_gets_as_many_workers_as_its_memory_and_the_cores_allow(free_gb, cores, expected):
    free = {f"cuda:{index}": gigabytes * 1e9 for index, gigabytes in enumerate(free_gb)}
    assert devices_of_workers(free, cores) == [f"cuda:{index}" for index in expected]


def test_a_gpu_that_another_program_has_to_itself_is_left_out(monkeypatch):
    def memory(device):
        if device == "cuda:1":
            raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable")
        return 30e9, 40e9

    monkeypatch.setattr(devices, "gpus", lambda: dict.fromkeys(["cuda:0", "cuda:1", "cuda:2"], "GPU"))
    monkeypatch.setattr("torch.cuda.mem_get_info", memory)
    assert list(devices.free_gpu_bytes()) == ["cuda:0", "cuda:2"]
