"""Where a recording goes, who may read it, and what becomes of what was there."""

import os
import re
import stat
from pathlib import Path

import pytest

from support.output import mentions
from support.process import run
from support.programs import LOOP, PAUSING, SHAPE_LIBRARY, SHAPE_USER
from support.tracer import CALLTRAIL, Recording


def leaves_in(directory):
    return Recording(Path(directory).resolve()).calls()["leaf"]


def test_the_default_directory_is_private_whatever_the_umask(plain_cc):
    run("sh", "-c", 'umask 0; exec "$@"', "-", CALLTRAIL, "record", plain_cc(LOOP), 3).checked()
    assert leaves_in("calltrail.data") == 3
    assert stat.S_IMODE(os.stat("calltrail.data").st_mode) == 0o700
    assert stat.S_IMODE(os.stat("calltrail.data/trace.ct").st_mode) == 0o600


@pytest.mark.parametrize("spelling", ["out", "out/", "./out"])
def test_the_previous_recording_becomes_name_old(plain_cc, calltrail, spelling):
    program = plain_cc(LOOP)
    for calls in (1, 2, 3):
        calltrail("record", "-d", spelling, program, calls).checked()
    assert (leaves_in("out"), leaves_in("out.old")) == (3, 2)


def test_an_empty_directory_is_used_and_the_recording_is_private(plain_cc, calltrail):
    os.mkdir("out", 0o755)
    calltrail("record", "-d", "out", plain_cc(LOOP), 3).checked()
    assert leaves_in("out") == 3
    assert os.stat("out/trace.ct").st_mode & 0o077 == 0


@pytest.mark.parametrize("file", ["out", "out/thesis.txt", "out/info", "out/trace.ct"])
def test_someone_elses_files_are_refused_and_kept(plain_cc, calltrail, file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("years of work, and no recording")
    result = calltrail("record", "-d", "out", plain_cc(LOOP), 3)
    assert result.status > 0
    assert result.stdout == ""
    assert mentions(result.stderr, r"\bout\b", "-d|another|choose")
    assert Path(file).read_text() == "years of work, and no recording"


def test_an_empty_info_does_not_make_a_folder_uftraces(plain_cc, calltrail):
    os.mkdir("out")
    Path("out/info").touch()
    Path("out/results.dat").write_text("years of work")
    assert calltrail("record", "-d", "out", plain_cc(LOOP), 3).status == 1
    assert Path("out/results.dat").read_text() == "years of work"


@pytest.mark.parametrize("file", ["out/notes.txt", "out.old/notes.txt"])
def test_rotation_never_deletes_a_file_that_is_not_ours(plain_cc, calltrail, tmp_path, file):
    program = plain_cc(LOOP)
    calltrail("record", "-d", "out", program, 1).checked()
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("notes")
    for _ in range(3):
        calltrail("record", "-d", "out", program, 2)
    assert [path.read_text() for path in tmp_path.glob("out*/notes.txt")] == ["notes"]


def test_a_directory_that_cannot_be_made_is_named(plain_cc, calltrail):
    result = calltrail("record", "-d", "no/such/parent", plain_cc(LOOP), 3)
    assert result.status > 0
    assert result.stdout == ""
    assert mentions(result.stderr, "no/such/parent", "no such file")


def test_a_recording_in_progress_survives_a_second_one(plain_cc, calltrail):
    with calltrail.start("record", plain_cc(PAUSING), 500) as first:
        first.wait_for_output("ready")
        second = calltrail("record", plain_cc(LOOP, name="loop"), 3)
        Path("go").touch()
        first.wait().checked()
    assert leaves_in("calltrail.data" if second.status else "calltrail.data.old") == 1500


def test_live_leaves_no_recording(plain_cc, calltrail, tmp_path):
    program = plain_cc(LOOP)
    os.mkdir("tmp")
    assert "leaf" in calltrail(program, 3, env={"TMPDIR": tmp_path / "tmp"}).checked().stdout
    assert not os.listdir("tmp")
    assert not list(tmp_path.glob("*.data*"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_under_sudo_the_recording_belongs_to_the_user(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(LOOP), 3, env={"SUDO_UID": 1234, "SUDO_GID": 5678})
    for path in (trace.path, trace.path / "trace.ct"):
        assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_recording_in_progress_survives_any_number_of_later_ones(plain_cc, calltrail):
    quick = plain_cc(LOOP, name="quick")
    with calltrail.start("record", "-d", "out", plain_cc(PAUSING), 5) as first:
        first.wait_for_output("ready")
        for calls in (1, 2, 3):
            calltrail("record", "-d", "out", quick, calls).checked()
        Path("go").touch()
        place = re.search("this recording is in (.*), for", first.wait().checked().stderr)[1]
    assert [leaves_in(place), leaves_in("out"), leaves_in("out.old")] == [1005, 3, 2]


@pytest.mark.parametrize("failure", ["a library is gone", "no such program", "no such process"])
def test_a_run_that_records_nothing_displaces_no_recording(plain_cc, calltrail, failure):
    library = plain_cc.library(SHAPE_LIBRARY, name="libshape.so")
    words = {"a library is gone": [plain_cc(SHAPE_USER, library, name="user")],
             "no such program": ["./absent"], "no such process": ["-p", 2 ** 22 + 1]}[failure]
    library.unlink()
    for calls in (1, 2):
        calltrail("record", "-d", "out", plain_cc(LOOP), calls).checked()
    for _ in range(2):
        assert calltrail("record", "-d", "out", *words).status != 0
    assert (leaves_in("out"), leaves_in("out.old")) == (2, 1)
    assert sorted(map(str, Path().glob("*out*"))) == ["out", "out.old"]


def test_an_export_onto_a_file_that_all_could_read_is_private(plain_cc, calltrail):
    Path("export.json").touch()
    Path("export.json").chmod(0o666)
    calltrail.record(plain_cc(LOOP), 1).view("dump", "--format=chrome", "-o", "export.json")
    assert "leaf" in Path("export.json").read_text()
    assert stat.S_IMODE(os.stat("export.json").st_mode) == 0o600
