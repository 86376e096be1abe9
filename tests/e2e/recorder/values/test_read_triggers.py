"""Events that are captured beside a call: read=, callsite and -W."""

import os
import re

import pytest

from support.output import mentions
from support.values import lines_of

PAGES = r"""
    #include "hazard.h"
    #include <sys/mman.h>
    #define SIZE (64 * 4096)
    jmp_buf out;
    KEEP char *grow(void)
    {
        char *p = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return CHECK(p != MAP_FAILED), p;
    }
    KEEP void touch(volatile char *p, int pages)
    {
        *p = 1;
        if (pages > 1)
            touch(p + 4096, pages - 1);
        NO_TAIL_CALL();
    }
    KEEP void shrink(char *p) { CHECK(!munmap(p, SIZE)); }
    int main(void)
    {
        for (int round = 0; round < 2; round++) {
            char *p = grow();

            touch(p, 3);
            shrink(p);
        }
        printf("%d\n", dup(0));
    }
"""


def numbers(trace, pattern):
    return [int(number) for number in re.findall(pattern, "\n".join(lines_of(trace)))]


def test_read_follows_the_entry_and_diff_precedes_the_exit(cc, calltrail):
    trace = calltrail.record_unchanged(cc(PAGES), options="-T grow|shrink@read=proc/statm")
    shape = [re.sub(r"[-+]?\d+", "N", line) for line in lines_of(trace, "-F", "grow")[:5]]
    assert shape == [
        "grow() {",
        "  /* read:proc/statm (vmsize=NKB vmrss=NKB shared=NKB) */",
        "  mmap();",
        "  /* diff:proc/statm (vmsize=NKB vmrss=NKB shared=NKB) */",
        "} /* grow */",
    ]
    assert numbers(trace, r"diff:proc/statm \(vmsize=([-+]\d+)KB")[2:] == [256, -256]


def test_each_level_of_a_recursion_has_its_own_difference(cc, calltrail):
    trace = calltrail.record("-T", "touch@read=page-fault", cc(PAGES))
    inner, middle, outer = numbers(trace, r"diff:page-fault \(major=\+0 minor=\+(\d+)")[3:]
    assert 1 <= inner < middle < outer <= 6  # the tracer's buffer may fault too


@pytest.mark.parametrize("source, field", [("cycle", "cycles"), ("cache", "refers"),
                                           ("branch", "branch")])
def test_hardware_counters_count_or_are_said_to_be_missing(cc, calltrail, source, field):
    trace = calltrail.record_unchanged(cc(PAGES), options=f"-T grow@read=pmu-{source}")
    expected = r"\?" if mentions(trace.result.stderr, "read=pmu", "counters") else r"\+\d+"
    assert len(re.findall(rf"diff:pmu-{source} \({field}={expected} ", trace.view("replay"))) == 2


@pytest.mark.parametrize("flags, sites", [
    ("-g", [r"prog\.c:24", r"prog\.c:15"]),
    ("-g0", [r"main\+0x[0-9a-f]+", r"touch\+0x[0-9a-f]+"]),
])
def test_callsite_names_where_a_call_came_from(cc, calltrail, flags, sites):
    trace = calltrail.record("-T", "touch@callsite", cc(PAGES, flags))
    for line, site in zip(lines_of(trace, "-F", "touch"), sites):
        assert re.fullmatch(rf" *touch\(\) {{ /\* from (.*/)?{site} \*/", line)


def test_watch_cpu_tells_of_the_first_cpu_and_of_each_move(cc, calltrail):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("one CPU only")
    program = cc("""
        #include "hazard.h"
        KEEP void move(int cpu)
        {
            cpu_set_t set = {};

            CPU_SET(cpu, &set);
            CHECK(!sched_setaffinity(0, sizeof(set), &set));
        }
        int main(int argc, char **argv) { while (*++argv) move(atoi(*argv)); }
    """)
    first, second = cpus[:2]
    trace = calltrail.record("-W", "cpu", program, first, second, second, first)
    seen = numbers(trace, r"watch:cpu \(cpu=(\d+)\)")
    assert seen[-3:] == [first, second, first]
    assert all(a != b for a, b in zip(seen, seen[1:]))


STAGES = """
    #include "hazard.h"
    short stage = 7;
    char table[100];
    KEEP void advance(int by) { stage += by; leaf(0); NO_TAIL_CALL(); }
"""


def test_watch_var_shows_each_change_where_it_is_noticed(cc, calltrail):
    program = cc(STAGES + "int main(void) { advance(0), advance(35); stage = -1; }")
    trace = calltrail.record("-W", "var:stage", "-W", "var:table", "-W", "var:gone", program)
    assert lines_of(trace, "-F", "main") == [
        "main() {",
        "  advance() {",
        "    leaf();",
        "  } /* advance */",
        "  advance() {",
        "    /* watch:var (stage=2a) */",
        "    leaf();",
        "  } /* advance */",
        "  /* watch:var (stage=ffff) */",
        "} /* main */",
    ]
    assert mentions(trace.result.stderr, "var:table .*100 bytes", "var:gone names no")


def test_a_library_and_the_program_watch_the_same_copy(cc, calltrail):
    library = cc.library(STAGES.replace("leaf(0)", "getpid()"), name="libstages.so")
    program = cc("extern short stage; void advance(int);"
                 "int main(void) { advance(1); advance(1); return stage != 9; }", library)
    trace = calltrail.record("-W", "var:stage", "-P", ".", "-P", ".@libstages", program)
    assert re.findall(r"stage=(\w+)", trace.view("replay")) == ["8", "9"]
