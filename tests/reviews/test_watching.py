"""A watched folder, with real files that arrive bit by bit, and a clock that the test moves."""

import os
import shutil

import pytest

from slidelight.core.progress import SILENT
from slidelight.viewing import watching
from slidelight.viewing.watching import FolderWatch, whole_step
from support.dicom import write_instance
from support.scanners import write_mrxs
from support.slides import section, write_svs
from support.vsi import Stack, write_vsi


class Scanner:
    def __init__(self, folder, whole=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.now, self.checked = folder, 0.0, []
        self.watch = FolderWatch(folder, whole, lambda: self.now)

    def check(self, source):
        self.checked.append(source.name)
        return whole_step(SILENT, source)

    def after(self, seconds=60):
        """Return the names of the slides that are ready once nothing has changed for this long."""
        ready = self.watch.poll(self.check).ready
        self.now += seconds
        self.news = self.watch.poll(self.check)
        return [source.name for source in ready + self.news.ready]


@pytest.fixture
def scanner(tmp_path):
    return Scanner(tmp_path / "scanner")


@pytest.fixture(scope="module")
def svs(tmp_path_factory):
    return write_svs(tmp_path_factory.mktemp("svs") / "slide.svs", section(), downsamples=(1, 2, 4)).read_bytes()


def test_a_slide_joins_only_when_it_is_whole_however_long_its_copy_stalls(scanner, svs):
    path = scanner.folder / "day" / "S1.svs"
    path.parent.mkdir()
    path.with_name("S1_label.jpg").write_bytes(b"a label")
    half = len(svs) // 2
    for part in (b"", svs[:half], svs[:-200], svs[:half].ljust(len(svs), b"\0")):
        path.write_bytes(part)
        assert scanner.after(3600) == []
        assert list(scanner.news.stuck) == [path]
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_bytes(svs)
    os.utime(path, ns=times)  # As on a share that shows neither a new size nor a new time.
    assert scanner.after() == ["S1"]
    assert scanner.after() == []
    path.write_bytes(svs[:half])
    assert scanner.watch.poll(scanner.check).changing == [path]
    path.write_bytes(svs)
    assert (scanner.after(1), scanner.after()) == ([], ["S1"])


@pytest.mark.parametrize("suffix", [".mrxs", ".vsi"])
def test_a_slide_of_several_files_waits_for_each_in_any_order(scanner, tmp_path, suffix):
    (made := tmp_path / "made").mkdir()
    write_mrxs(made / "S2.mrxs", section()) if suffix == ".mrxs" else write_vsi(made / "S2.vsi", Stack([section()]))
    files = [file for file in made.rglob("*") if file.is_file()]
    largest = max(files, key=lambda file: file.stat().st_size)
    for missing in files:
        shutil.copytree(made, scanner.folder, dirs_exist_ok=True)
        (scanner.folder / missing.relative_to(made)).unlink()
        assert scanner.after(3600) == []
    shutil.copytree(made, scanner.folder, dirs_exist_ok=True)
    os.truncate(scanner.folder / largest.relative_to(made), largest.stat().st_size - 100)
    assert scanner.after(3600) == []
    shutil.copytree(made, scanner.folder, dirs_exist_ok=True)
    assert scanner.after() == ["S2"]


def test_a_dicom_series_waits_for_its_finest_level(scanner):
    resampled = ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"]
    write_instance(scanner.folder / "coarse.dcm", section()[::4, ::4].copy(), 2.0, ImageType=resampled)
    assert scanner.after() == []
    write_instance(scanner.folder / "fine.dcm", section())
    assert (scanner.after(10), scanner.after()) == ([], ["fine"])
    assert not scanner.news.stuck


def test_a_restart_opens_only_what_changed_and_a_lost_share_loses_nothing(scanner, svs):
    for name in "ABC":
        (scanner.folder / f"{name}.svs").write_bytes(svs)
    assert scanner.after() == ["A", "B", "C"]
    scanner.folder.rename(away := scanner.folder.with_name("away"))
    assert (scanner.after(), bool(scanner.news.problem)) == ([], True)
    scanner.folder.mkdir()  # The place where it was mounted.
    assert (scanner.after(), len(scanner.watch.whole)) == ([], 3)
    away.replace(scanner.folder)
    (scanner.folder / "B.svs").write_bytes(svs + b" ")
    (scanner.folder / "C.svs").unlink()
    again = Scanner(scanner.folder, scanner.watch.whole)
    assert (again.after(), again.checked, len(again.watch.whole)) == (["A", "B"], ["B"], 2)


def test_a_poll_looks_at_few_files_and_still_finds_one_that_no_folder_time_shows(scanner, monkeypatch):
    for number in range(600):
        (folder := scanner.folder / f"{number // 30}" / f"{number // 3}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.svs").touch()
    scanner.check = lambda _: True
    monkeypatch.setattr(watching, "CHECKING_S", 60)
    assert len(scanner.after()) == 600
    times = folder.stat().st_atime_ns, folder.stat().st_mtime_ns
    (folder / "late.svs").touch()
    os.utime(folder, ns=times)
    looked, state_of = [], watching._state_of
    monkeypatch.setattr(watching, "_state_of", lambda slide: looked.append(slide) or state_of(slide))
    scanner.watch.poll(scanner.check)
    assert len(looked) <= watching.FILES_PER_POLL
    assert [name for _ in range(8) for name in scanner.after()] == ["late"]
