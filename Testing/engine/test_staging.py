import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pytest

from kidney_unls import KidneyUNLSError, write_labelmaps
from kidney_unls.io.staging import AlreadyExistsError, InTheWayError, staged, write_text
from support import phantom

SET, OPTIONAL = ["a.txt", "last.txt"], ["extra.txt", "sub/"]


def write(folder, text, names=SET, meanwhile=lambda: None, **options):
    with staged(folder, names, **{"overwrite": True, "stale": OPTIONAL, **options}) as scratch:
        for name in names:
            (file := scratch / name.replace("/", "/0.txt")).parent.mkdir(exist_ok=True)
            file.write_text(text)
        meanwhile()


def contents(folder):
    return {
        name: path.read_text()
        for path in folder.rglob("*")
        if path.is_file() and (name := path.relative_to(folder).as_posix())[0] != "."
    }


def test_overwriting_takes_the_whole_earlier_set_and_names_all_of_it_first(tmp_path):
    write(tmp_path, "old", [*OPTIONAL, *SET])
    with pytest.raises(AlreadyExistsError) as refusal:
        write(tmp_path, "new", overwrite=False)
    assert {path.name for path in refusal.value.paths} == {*SET, "extra.txt", "0.txt"}
    write(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(SET, "new")
    assert not (tmp_path / "sub").exists()


def test_the_users_files_stay_even_under_names_that_we_use(tmp_path):
    write(tmp_path, "old", [*OPTIONAL, *SET])
    write(tmp_path, "old")
    (tmp_path / "sub").mkdir()
    mine = dict.fromkeys(["extra.txt", "sub/0.txt", "notes.txt"], "mine")
    for name in mine:
        (tmp_path / name).write_text("mine")
    write(tmp_path, "new")
    for name in OPTIONAL:
        with pytest.raises(InTheWayError, match=f"{name[:3]}.*no record"):
            write(tmp_path, "newer", [name, *SET])
    assert contents(tmp_path) == mine | dict.fromkeys(SET, "new")


@pytest.mark.parametrize("name", ["a.txt", "extra.txt"])
def test_a_file_that_the_user_has_changed_is_refused_by_name(tmp_path, name):
    write(tmp_path, "old", ["extra.txt", *SET])
    with pytest.raises(InTheWayError, match=f"{name}, which has been changed"):
        write(tmp_path, "new", meanwhile=lambda: (tmp_path / name).write_text("corrected"))
    assert contents(tmp_path) == dict.fromkeys(["extra.txt", *SET], "old") | {name: "corrected"}
    (tmp_path / name).write_text("")  # nothing to lose
    write(tmp_path, "new")


@pytest.mark.parametrize("overwrite", [False, True])
def test_no_option_replaces_a_folder_a_link_or_the_input_and_none_is_offered(tmp_path, overwrite):
    write(out := tmp_path / "out", "old")
    (out / "link").symlink_to(out / "a.txt")
    os.link(out / "a.txt", alias := tmp_path / "alias")
    for path, why in (
        (out, "is a folder"),
        (out / "..", "is a folder"),
        (out / "link", "no record"),
        (out / "a.txt", "input"),
        (out / "a.txt" / "deep" / "b.txt", "is a file"),
    ):
        with pytest.raises(InTheWayError, match=why) as refusal:
            write_text(path, "new", overwrite=overwrite, inputs=[alias])
        assert "--overwrite" not in str(refusal.value).replace(str(tmp_path), "")
    assert contents(out) == dict.fromkeys([*SET, "link"], "old")


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_at_the_same_time_never_mix(tmp_path, exists, overwrite):
    def run(folder, number, barrier):
        try:
            write(folder, str(number), meanwhile=barrier.wait, overwrite=overwrite)
        except AlreadyExistsError:
            return None
        return str(number)

    for race in range(5):
        folder = tmp_path / str(race)
        if exists:
            folder.mkdir()
        with ThreadPoolExecutor(4) as pool:
            winners = {*pool.map(run, [folder] * 4, range(4), [Barrier(4, timeout=20)] * 4)} - {
                None
            }
        assert len(winners) == (4 if overwrite else 1)
        assert contents(folder) in [dict.fromkeys(SET, winner) for winner in winners]
        write(folder, "the record is sound")
    assert not list(tmp_path.rglob("*partial*"))


def test_a_file_that_cannot_be_moved_leaves_the_earlier_set_whole(tmp_path, monkeypatch):
    write(tmp_path, "old")
    move = Path.replace

    def held_open(source, target):
        if source.name == "last.txt" and source.read_text() == "new":
            raise PermissionError(13, "Permission denied")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(KidneyUNLSError, match="permission denied"):
        write(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(SET, "old")
    write(tmp_path, "newer")


@pytest.mark.parametrize("name", ["one.nii.gz", "one.nii", "one.seq.nrrd", "one.seg.nrrd"])
def test_our_labelmap_is_known_without_its_record_and_another_image_is_not(tmp_path, name):
    labels = replace(phantom().series, pixels=phantom().labels)
    write_labelmaps(labels, tmp_path / name, frame=0)
    shutil.rmtree(tmp_path / ".kidney-unls")
    write_labelmaps(labels, tmp_path / name, frame=1, overwrite=True)
    (tmp_path / f"my {name}").write_text("mine")
    with pytest.raises(InTheWayError):
        write_labelmaps(labels, tmp_path / f"my {name}", frame=1, overwrite=True)
