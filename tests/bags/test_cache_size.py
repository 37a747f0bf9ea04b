import os
import time

import pytest

from slidelight.bags.cache_size import DEFAULT_LIMIT_GB, cache_limit_gb, set_cache_limit, sparing_cache, trim_cache
from slidelight.home import cache_folder


def entry(name, minutes_ago):
    (path := cache_folder("features") / f"{name}.h5").write_bytes(bytes(1000))
    os.utime(path, (time.time() - 60 * minutes_ago,) * 2)
    return path


@pytest.fixture(autouse=True)
def _own_networks(home):
    (home / "cache/networks").unlink()  # The compiled encoders are shared with other tests.


def test_a_training_job_keeps_its_entries_past_the_limit_only_while_it_runs():
    set_cache_limit(1e-9)
    with sparing_cache():
        for claim in cache_folder("claims").iterdir():
            os.utime(claim, (time.time() - 600,) * 2)
        before, its_own = entry("before", 20), entry("own", 5)
        trim_cache()
        assert (before.exists(), its_own.exists()) == (False, True)
    trim_cache()
    assert not its_own.exists()
    assert not list(cache_folder("claims").iterdir())


def test_a_killed_job_keeps_nothing():
    set_cache_limit(1e-9)
    (claim := cache_folder("claims") / ("0" * 16)).touch()
    os.utime(claim, (0, 0))
    its_own = entry("own", 5)
    trim_cache()
    assert not its_own.exists()


@pytest.mark.parametrize("content", [b"", b"nan", b"-1", b"\xff\xfe"])
def test_a_damaged_limit_is_the_default(content, home):
    set_cache_limit(1)
    (home / "data/settings/cache-limit-gb").write_bytes(content)
    assert cache_limit_gb() == DEFAULT_LIMIT_GB
