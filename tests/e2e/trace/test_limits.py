"""Small files that claim too much, in both formats, and uftrace's files when they are spoilt."""

import json
import os
import struct
import zlib
from pathlib import Path

import pytest

from support.cpus import IS_EMULATED
from support.process import run
from support.shop import SHOP
from support.staged import CALLS, CATALOG, END, FIRST_CALL, MAP, SESSION, Stage, chunk, stage
from support.tracer import CALLTRAIL

# Neither AddressSanitizer nor qemu starts in so little address space.
CAN_LIMIT = CALLTRAIL.parent.name != "sanitized" and not IS_EMULATED
MB = 1 << 20


def limited(path, *view):
    limit = ["prlimit", f"--as={256 * MB}", "--cpu=10"] if CAN_LIMIT else []
    return run(*limit, CALLTRAIL, *(view or ["replay"]), "-d", path)


def index(records=1, depth=0, task=0):
    return struct.pack("<3Q8I", 1, 1, 0, task, records, 0, 0, depth, 0, depth, depth)


def part(data=b""):
    return struct.pack("<II", len(data), len(data)) + data


def zeros(size):
    """A part that is a zstd frame: 4 bytes for each run of 128 KB."""
    count = size >> 17
    frame = b"\x28\xb5\x2f\xfd\0\x38" + b"".join(
        struct.pack("<I", 1 << 20 | 2 | (number == count - 1)) for number in range(count))
    return struct.pack("<II", size, len(frame)) + frame


def raw_chunk(kind, its_index, body, body_size=None):
    header = struct.pack("<4sHHII", b"chnk", kind, len(its_index), body_size or len(body),
                         zlib.crc32(body))
    return header + struct.pack("<I", zlib.crc32(header + its_index)) + its_index + body


def after_catalog(chunks, script=SHOP):
    file = stage(script).path / "trace.ct"
    file.write_bytes(b"chnk".join(file.read_bytes().split(b"chnk")[:2]) + chunks + chunk(END, b""))
    return file.parent


@pytest.mark.parametrize("excess, cause", [
    (chunk(CALLS, index(depth=2**24 + 1), *[b""] * 5), "16777217 open calls, where 16777216"),
    (chunk(CALLS, index(depth=2**24), *[b""] * 5), "at byte"),
    (raw_chunk(CALLS, index(depth=2**24), zeros(48 * MB) + part(b"\x04\0") + part(b"\0") + part()
               + part(b"\1")), "16777216 new frames"),
    (chunk(CALLS, index(records=2**31), *[b""] * 5), "records in a chunk, where 65536"),
    (chunk(CALLS, index(records=65537), *[b""] * 5), "records in a chunk, where 65536"),
    (raw_chunk(CALLS, index(), struct.pack("<II", 2**31, 0) * 5), "made no sense"),
    (raw_chunk(CALLS, index(), b"", 64 * MB + 1), "bytes in a chunk, where 67108864"),
    (raw_chunk(CATALOG, b"", zeros(64 * MB)), "67108864 bytes of names"),
    (raw_chunk(CATALOG, b"", zeros(MB)) * 500, "1048576 bytes of names"),
], ids=["depth", "depth without frames", "depth of zeros", "records", "one record more", "part",
        "body", "catalog", "many catalogs"])
def test_a_claim_past_a_limit_is_refused_quickly_and_in_little_memory(excess, cause):
    result = limited(after_catalog(excess), "report")
    assert result.status == 1 and "is damaged" in result.stderr and cause in result.stderr


def test_a_chunk_of_the_most_records_is_read():
    assert stage("thread 1 a\n  f 2ns x32768", chunk_size=65536).calls() == {"f": 32768}


@pytest.mark.parametrize("column", range(5), ids="stack tokens times long_times operands".split())
def test_columns_that_unpack_to_more_than_their_records_need_are_refused(column):
    columns = [part(), part(struct.pack("<H", FIRST_CALL)), part(b"\0"), part(), part()]
    columns[column] = zeros(64 * MB)
    script = "".join(f"thread {tid} a\n  f 1us\n" for tid in range(1, 21))
    opens_one = [index(task=task)[:-4] + struct.pack("<I", 1) for task in range(20)]
    result = limited(after_catalog(
        b"".join(raw_chunk(CALLS, each, b"".join(columns)) for each in opens_one), script))
    assert result.status == 1 and "20 of its chunks" in result.stderr


def test_an_address_is_found_quickly_among_those_of_many_programs():
    count = 100000
    entries = Stage({})
    entries.catalog = bytearray()
    for session in range(1, count):
        entries.define(SESSION, session, 1, 2, "")
    for session in reversed(range(count)):
        entries.define(MAP, 0, session, 1, 0, (session + 1) << 16, 0, 0)
    file = stage(f"thread 1 a\n  f 2ns x{count}", chunk_size=60000).path / "trace.ct"
    end = chunk(END, b"")
    file.write_bytes(file.read_bytes()[:-len(end)] + chunk(CATALOG, b"", entries.catalog) + end)
    assert limited(file.parent, "dump").checked().stdout.count("f(11000)") == 2 * count


def test_times_whose_sum_overflows_give_a_report():
    script = "".join(f"thread {tid} a\n  f {2**62 + 1}ns\n" for tid in range(1, 5))
    report = stage(script).view("report", "-f", "call,total-stdv", "--format=json")
    row, = json.loads(report)["functions"]
    assert row["calls"] == 4 and 0 <= row["total_stdv"] <= 1e12


SESSION_LINE = b'SESS timestamp=1.0 pid=7 sid=1 exename="/none/prog"\n'
UFTRACE_FILES = {
    "info": struct.pack("<8sIHBBQQH6x", b"Ftrace!", 4, 40, 1, 2, 0x1363, 0x81, 1024)
    + b"exename:/none/prog\ntaskinfo:tids=7\n",
    "task.txt": SESSION_LINE + b"TASK timestamp=1.0 tid=7 pid=7\n",
    "sid-1.map": b"1000-2000 r-xp 00000000 00:00 0 /none/prog\n",
    "prog.sym": b"0000000000000010 T main\n0000000000000020 T leaf\n0000000000000030 ? end\n",
    "prog.dbg": b"F: 10 main\nL: 3 main.c\n",
    "events.txt": b"EVENT: 1000000 a:b\n",
    "7.dat": b"".join(
        struct.pack("<QQ", 10**9 + 1000 * number, address << 16 | depth << 6 | 5 << 3 | is_exit)
        for number, (address, depth, is_exit) in enumerate(
            [(0x1014, 0, 0), (0x1024, 1, 0), (0x1024, 1, 1), (0x1014, 0, 1)])),
    "perf-cpu0.dat": struct.pack("<IHHIIQ", 14, 0, 24, 7, 7, 10**9 + 500),
}


def uftrace_data(changes={}):
    folder = Path("uftrace.data")
    folder.mkdir(exist_ok=True)
    for name, data in {**UFTRACE_FILES, **changes}.items():
        (folder / name).write_bytes(data)
    return folder


def test_the_staged_data_of_uftrace_is_sound():
    result = limited(uftrace_data()).checked()
    assert "  leaf();" in result.stdout and result.stderr == ""


@pytest.mark.parametrize("name", UFTRACE_FILES)
def test_a_file_of_uftrace_that_is_cut_within_a_line_or_a_record_is_named(name):
    data = UFTRACE_FILES[name]
    record_size = {"7.dat": 16, "perf-cpu0.dat": 24}.get(name)
    for size in range(1, len(data), 3):
        is_between = size % record_size == 0 if record_size else data[size - 1] == ord("\n")
        if name == "info" or not is_between:
            result = limited(uftrace_data({name: data[:size]}))
            assert result.status in (0, 1) and name in result.stderr, size


@pytest.mark.parametrize("name", UFTRACE_FILES)
def test_a_file_of_uftrace_that_cannot_be_read_does_not_pass_for_empty(name):
    file = uftrace_data() / name
    file.unlink()
    os.mkfifo(file)
    result = limited(file.parent)
    assert result.status == 1 and f"{name} is not a regular file" in result.stderr


@pytest.mark.parametrize("name", UFTRACE_FILES)
def test_a_file_of_uftrace_that_ends_in_zeros_is_damaged(name):
    result = limited(uftrace_data({name: UFTRACE_FILES[name] + bytes(48)}))
    assert result.status == 1 and f"{name} is damaged at byte" in result.stderr


@pytest.mark.skipif(not CAN_LIMIT, reason="the address space cannot be limited")
def test_a_file_of_uftrace_that_does_not_fit_in_memory_is_named():
    folder = uftrace_data()
    os.truncate(folder / "7.dat", 512 * MB)
    result = limited(folder)
    assert result.status == 1 and "7.dat: Cannot allocate memory" in result.stderr


@pytest.mark.parametrize("changes, name", [
    ({"task.txt": SESSION_LINE * 5000, "sid-1.map": b"1-2 a b c d /p\n" * 10000}, "sid-1.map"),
    ({"sid-1.map": b"".join(b"1-2 a b c d /%d/prog\n" % number for number in range(5000)),
      "prog.sym": b"".join(b"%x T f\n" % number for number in range(10000))}, "prog.sym"),
], ids=["programs", "modules"])
def test_lines_that_name_one_file_again_and_again_are_refused(changes, name):
    result = limited(uftrace_data(changes))
    assert result.status == 1 and f"claim {name} as their own" in result.stderr


@pytest.mark.parametrize("pattern", [
    b"(((a{255}){255}){255}){255}", b"a" + b"+" * 40, b"(" * 100000, b"(|)(\\1\\1)*"],
    ids=["bounds", "pluses", "groups", "back-references"])
def test_a_costly_pattern_among_the_specs_is_passed_over(pattern):
    entry = struct.pack("<QQq", 10**9, 0x1014 << 16 | 5 << 3 | 4, -5)
    result = limited(uftrace_data({
        "info": UFTRACE_FILES["info"] + b"argspec:" + pattern + b"@arg2;main@arg1/i64\n",
        "7.dat": entry + UFTRACE_FILES["7.dat"][16:]}))
    assert "main(-5) {" in result.checked().stdout
