"""The scan of a large module is kept for the next run, and never trusted blindly."""

import pytest

from support.tracer import WORKLOADS


def build(cc, *flags):
    """All of SQLite and a megabyte of padding: only so much code is worth caching."""
    padding = cc('__asm__(".text; .fill 1 << 20, 1, 0xcc");', "-c", name="padding.o")
    return cc(WORKLOADS / "sql.c", padding, "-l:libsqlite3.a", "-lm", *flags)


@pytest.fixture
def sqlite(plain_cc):
    return build(plain_cc)


@pytest.fixture
def cached(tmp_path):
    return lambda: [path for path in (tmp_path / ".cache/calltrail").rglob("*") if path.is_file()]


def test_a_cached_scan_gives_the_same_trace(sqlite, calltrail, cached):
    first = calltrail.record(sqlite, 100).calls()
    written = {path: path.stat().st_ino for path in cached()}
    assert written
    assert calltrail.record(sqlite, 100).calls() == first
    assert {path: path.stat().st_ino for path in cached()} == written


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2],
    lambda data: data[:200] + bytes(byte ^ 1 for byte in data[200:]),
], ids=["emptied", "halved", "flipped"])
def test_a_damaged_entry_is_ignored(sqlite, calltrail, cached, damage):
    first = calltrail.record(sqlite, 100).calls()
    assert cached()
    for path in cached():
        path.write_bytes(damage(path.read_bytes()))
    assert calltrail.record_unchanged(sqlite, 100).calls() == first


def test_a_scan_for_few_functions_does_not_hide_the_rest(sqlite, calltrail):
    assert calltrail.record("-P", "print_row", sqlite, 100).counts("main", "print_row") == [0, 3]
    assert calltrail.record("-P", ".", sqlite, 100).counts("main", "print_row") == [1, 3]


def test_another_file_with_the_same_build_id_is_scanned_anew(plain_cc, calltrail):
    for level in ("-O0", "-O2"):
        program = build(plain_cc, level, "-Wl,--build-id=0x0123456789abcdef")
        assert calltrail.record_unchanged(program, 100).counts("main", "print_row") == [1, 3]


def test_a_cache_that_cannot_be_written_is_done_without(sqlite, calltrail):
    trace = calltrail.record(sqlite, 100, env={"XDG_CACHE_HOME": "/dev/null"})
    assert trace.counts("print_row") == [3]
