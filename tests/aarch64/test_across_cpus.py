"""The build under test beside one for the other CPU, in the folder that TEST_OTHER_BUILD names."""

import os
import re
from pathlib import Path

import pytest

from support.compiler import HAZARD_CASES
from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import WORKLOADS, Recording, Tracer

pytestmark = pytest.mark.skipif("TEST_OTHER_BUILD" not in os.environ,
                                reason='only "make test-aarch64" builds for two CPUs')

VALUES = """
    #include "hazard.h"
    struct point { float x, y, z; };
    KEEP long double mix(int n, struct point p, long double f, const char *s) { return n * f; }
    int main(void) { return mix(-3, (struct point){ 1, 2, 3 }, 0.25L, "text") > 0; }
"""


@pytest.fixture
def other():
    """Under a name of its own, which its recordings take too."""
    Path("other-calltrail").symlink_to(Path(os.environ["TEST_OTHER_BUILD"]) / "calltrail")
    return Tracer(Path("other-calltrail").absolute())


def build_for_other(folder, source, *flags):
    (folder / "other.c").write_text(source)
    run("/usr/bin/cc", f"-I{HAZARD_CASES}", *flags, folder / "other.c", "-o", folder / "other",
        env={"PATH": os.defpath}).checked()
    return folder / "other"


def test_a_recording_opens_on_the_other_cpu(plain_cc, calltrail, other, tmp_path):
    ours = calltrail.record("-P", ".", plain_cc(CHAIN))
    theirs = other.record("-P", ".", build_for_other(tmp_path, CHAIN))
    assert Recording(ours.path, other.tool).tree() == CHAIN_TREE
    assert Recording(theirs.path).tree() == CHAIN_TREE


def test_values_read_the_same_on_the_other_cpu(plain_cc, calltrail, other, tmp_path):
    for tracer, program in ((calltrail, plain_cc(VALUES, "-g")),
                            (other, build_for_other(tmp_path, VALUES, "-g"))):
        path = tracer.record("-P", "mix", "-a", "--no-event", program).path
        replay = Recording(path).view("replay", "-f", "none")
        assert re.search(r'mix\(-3, .*1.*2.*3.*, 0\.250*, "text"\) = -0\.750*;', replay)
        assert Recording(path, other.tool).view("replay", "-f", "none") == replay


def test_patches_says_the_same_on_either_cpu(plain_cc, calltrail, other, tmp_path):
    for program in plain_cc(CHAIN), build_for_other(tmp_path, CHAIN):
        ours = calltrail("patches", program).checked().stdout
        assert ours == "patchable: 4 of 4 functions\n"
        assert other("patches", program).checked().stdout == ours


def test_nearly_all_of_sqlite_is_patched(plain_cc, calltrail, other):
    program = plain_cc(WORKLOADS / "sql.c", "-O2", "-l:libsqlite3.a", "-lm")
    patchable, functions = map(int, re.findall(r"\d+", other("patches", program).stdout)[-2:])
    assert functions > 2000 and patchable >= 0.995 * functions
    trace = calltrail.record_unchanged(program, 200, options="-P .")
    assert trace.is_whole() and "not traced" not in trace.remarks()
    assert trace.counts("sqlite3BtreeInsert")[0] >= 200
