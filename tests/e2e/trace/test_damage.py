"""Recordings that are old, new, cut or spoilt. tests/unit/ tries every bit."""

from pathlib import Path

import pytest

from support.shop import SHOP
from support.staged import HEADER, stage
from support.tracer import Recording

KEPT = sorted((Path(__file__).parent / "kept").glob("format-*"))
VIEWS = ["replay", "report", "graph", "info", "dump", "dump --format=csv", "dump --format=html"]


def changed(change):
    recording = stage(SHOP, chunk_size=4)
    file = recording.path / "trace.ct"
    file.write_bytes(change(file.read_bytes()))
    return recording


def start_of_chunk(data, number):
    return len(b"chnk".join(data.split(b"chnk")[:number + 1]))


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 4]) + data[place + 1:]


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_a_recording_of_each_released_format_still_reads_the_same(folder):
    recording = Recording(folder)
    assert recording.view("replay", "--srcline", "-f", "+time,task,module") == (
        folder / "replay.txt").read_text()
    assert recording.view("report", "--format=csv", "--compensate=no") == (
        folder / "report.txt").read_text()


def test_the_current_format_is_among_those_kept(calltrail):
    header = (calltrail.record("true").path / "trace.ct").read_bytes()[:len(HEADER)]
    assert any((folder / "trace.ct").read_bytes().startswith(header) for folder in KEPT)


def test_a_newer_format_is_refused_by_name(calltrail):
    result = calltrail("replay", "-d", changed(lambda data: data[:12] + b"\x09" + data[13:]).path)
    assert (result.status, result.stdout) == (1, "")
    assert "format version 9" in result.stderr and "newer calltrail" in result.stderr


def test_a_cut_recording_gives_its_whole_chunks_and_says_so(calltrail):
    recording = changed(lambda data: data[:start_of_chunk(data, 3) + 30])
    for view in VIEWS:
        assert "is cut short" in calltrail(*view.split(), "-d", recording.path).checked().stderr
    assert recording.calls() == {"main": 1, "open": 1, "serve": 1, "cook": 1}
    assert recording.info()["recording"] == "cut short"


def test_a_flipped_bit_costs_its_own_chunk_only(calltrail):
    recording = changed(lambda data: flipped(data, start_of_chunk(data, 3) - 20))
    for view in VIEWS:
        result = calltrail(*view.split(), "-d", recording.path)
        assert result.status == 1 and "1 of its chunks failed the checksum" in result.stderr
    replay = calltrail("replay", "-d", recording.path).stdout
    assert "/* LOST 4 records!! */" in replay and "46.000 us" in replay


def test_a_flipped_bit_in_an_index_ends_the_reading_there(calltrail):
    recording = changed(lambda data: flipped(data, start_of_chunk(data, 3) + 24))
    result = calltrail("replay", "-d", recording.path)
    assert result.status == 1 and "damaged at byte" in result.stderr
    assert 'open("menu")' in result.stdout and "count" not in result.stdout
