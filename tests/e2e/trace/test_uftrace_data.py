"""uftrace's data, read and written, with Debian's uftrace as the judge."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from support.output import call_tree
from support.process import run
from support.tracer import CALLTRAIL, Recording

VALUES = r"""
    #include <cstdlib>
    #include <cstring>
    #include <stdexcept>
    #include <string>
    enum Suit { CLUBS, JOKER = -1, SPADES = 7 };
    struct Point { int x; double y; };
    int tally;
    int play(int n, const char *text, Suit suit, double odds) {
        if (n > 1) throw std::runtime_error("bust");
        return n - 5;
    }
    Point mirror(Point point, char mark, void *where) { return point; }
    long measure(std::string text) { return text.size(); }
    int nest(int n) { return n ? nest(n - 1) + 1 : 0; }
    int main() {
        try { for (int i = 0;; i++) play(i, "two\nlines", i ? JOKER : SPADES, 1.5); } catch (...) {}
        mirror({ 1, 2 }, 'x', &tally);
        free(strdup("abc"));
        measure("marmalade");
        nest(5);
        exit(0);
    }
"""
FAMILY = r"""
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    void leaf(void) {}
    void nest(int n) { leaf(); if (n) nest(n - 1); usleep(10); }
    void *worker(void *unused) { nest(1); return unused; }
    void use(const char *path) {
        void *library = dlopen(path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin"))();
        dlclose(library);
    }
    int main(int argc, char **argv) {
        pthread_t thread;
        if (argc > 1) return nest(0), 0;
        nest(2);
        use("./libone.so");
        use("./libtwo.so");
        pthread_create(&thread, 0, worker, 0);
        pthread_join(thread, 0);
        if (!fork()) { leaf(); execl(argv[0], argv[0], "again", NULL); }
        wait(0);
    }
"""
PLUGIN = "static void NAME(void) {} void plugin(void) { NAME(); }"
JUMPING = """
    #include <setjmp.h>
    jmp_buf back;
    void leaf(void) {}
    void deep(void) { leaf(); longjmp(back, 1); }
    int main(void) { if (!setjmp(back)) deep(); leaf(); }
"""
DEEP = "int nest(int n) { return n ? nest(n - 1) + 1 : 0; } int main(void) { nest(1500); }"

VIEWS = ["replay", "replay -f +time,delta", "replay -D 2", "replay -N nest",
         "replay --no-libcall", "replay -Z 30", "report -s func", "report -s func -D 3",
         "report -s func -H nest -f self-min,total-max,size", "graph", "graph -f +self nest",
         "graph --task", "dump", "dump -D 1", "dump --chrome", "info", "info --task"]
# What differs by design: the tool's name, the width of a thread's id since version 0.13, and
# uftrace's row for a frame that it never saw.
OWN_LINE = re.compile(r'#.*TID|# (program version|cmdline|version"|command_line)|"(version|'
                      r'recorded_time|command_line)"|# (perf_event|kptr_)|.* <0>$')


def same_spacing(text):
    return [re.sub(r"\[ +|^(\d+\.\d{9}) +|^ +(?=:)", r"\1 ", line).rstrip()
            for line in text.rstrip().split("\n") if not OWN_LINE.match(line)]


def assert_same_views(path, views):
    for view in views:
        theirs, ours = (same_spacing(Recording(path, tool).view(*view.split()))
                        for tool in ("uftrace", CALLTRAIL))
        assert ours == theirs, view


@pytest.fixture
def family(plain_cc):
    for name in ("one", "two"):
        plain_cc.library(PLUGIN, "-pg", f"-DNAME={name}", name=f"lib{name}.so")
    return plain_cc(FAMILY, "-pg", "-g")


@pytest.fixture
def values(plain_cc):
    return plain_cc(VALUES, "-pg", "-g", cxx=True)


@pytest.mark.parametrize("options", [
    "-a", "-A play@arg1/i32,arg2/s,fparg1 -R play -A mirror -T nest@arg1/x -t 200ns",
    "--disable -T play@trace_on -T mirror@trace_off -T nest@trace_on"])
def test_values_read_as_in_uftrace(uftrace, values, options):
    path = uftrace.record("--no-event", *options.split(), values).path
    values.unlink()
    assert_same_views(path, ["replay", "replay --srcline", "report -s func", "graph", "dump",
                             "dump --graphviz", "info"])


def test_threads_children_and_libraries_read_as_in_uftrace(uftrace, family):
    path = uftrace.record("--no-event", family).path
    # When a filter hides exec, uftrace takes the old program's calls to be open still.
    assert_same_views(path, [view for view in VIEWS if not re.search("-D|-Z|libcall", view)])


def test_events_read_as_in_uftrace(uftrace, values):
    path = uftrace.record("-T", "nest@read=page-fault", "-W", "cpu", values).path
    first = int(Recording(path).view("dump").split("reading")[1].split()[1].replace(".", ""))
    (path / "extern.dat").write_text(f"# a comment\n\n{(first + 9) / 1e9:.9f} from outside\n")
    assert "/* external-data: from outside */" in Recording(path).view("replay")
    assert "/* read:page-fault (major=" in Recording(path).view("replay")
    (path / "extern.dat").unlink()
    for perf_file in path.glob("perf-cpu*"):
        perf_file.write_bytes(b"")
    assert_same_views(path, [view for view in VIEWS if "libcall" not in view and "-Z" not in view])


def test_a_longjmp_reads_as_in_uftrace(uftrace, plain_cc):
    path = uftrace.record("--no-event", plain_cc(JUMPING, "-pg")).path
    assert_same_views(path, ["replay", "report -s func", "dump", "dump --chrome"])


def test_a_depth_that_overflows_its_field_is_followed(uftrace, plain_cc):
    path = uftrace.record("--no-event", "--max-stack", 2000, plain_cc(DEEP, "-pg")).path
    assert Recording(path).counts("nest", "main") == [1501, 1]


def test_without_symbol_files_the_program_itself_gives_names(uftrace, plain_cc):
    program = plain_cc(JUMPING, "-pg", "-g", "-no-pie")
    path = uftrace.record("--no-libcall", program).path
    Path("kept").mkdir()
    for table in path.glob("*.sym"):
        shutil.move(table, "kept")
    assert "leaf(); /* prog.c:4 */" in Recording(path).view("replay", "--srcline")
    program.unlink()
    assert re.search(r"\| <[0-9a-f]+>\(\) \{", Recording(path).view("replay"))
    assert "leaf();" in Recording(path).view("replay", "--with-syms", "kept")


def test_reading_changes_nothing_and_a_link_named_uftrace_finds_the_data(uftrace, values):
    path = uftrace.record(values).path.rename("uftrace.data")
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.iterdir()}
    Path("uftrace").symlink_to(CALLTRAIL)
    assert "nest" in run("./uftrace", "report").checked().stdout
    assert before == {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.iterdir()}


def test_lost_records_are_shown(uftrace, plain_cc):
    path = uftrace.record("--no-event", plain_cc(DEEP.replace("1500", "1"), "-pg")).path
    records, = path.glob("*.dat")
    data = records.read_bytes()
    records.write_bytes(data[:-32] + struct.pack("<QQ", 0, 9 << 16 | 5 << 3 | 2) + data[-32:])
    assert "/* LOST 9 records!! */" in Recording(path).view("replay")


@pytest.mark.parametrize("pattern, spoil, status, message", [
    ("*.dat", lambda data: data[:-5], 0, "cut short"),
    ("*.dat", lambda data: data[:64] + bytes(16) + data[80:], 1, "damaged at byte 64"),
    ("info", lambda data: data[:20], 1, "header is damaged"),
    ("info", lambda data: data[:8] + b"\5" + data[9:], 1, "file version 5"),
    ("info", lambda data: data[:15] + b"\1" + data[16:], 1, "32-bit"),
    ("task.txt", lambda data: b"", 1, "task.txt"),
    ("*.map", lambda data: b"", 1, "lacks sid-"),
])
def test_damage_is_named(uftrace, calltrail, plain_cc, pattern, spoil, status, message):
    path = uftrace.record("--no-event", plain_cc(JUMPING, "-pg")).path
    file, = path.glob(pattern)
    file.write_bytes(spoil(file.read_bytes()))
    result = calltrail("replay", "-d", path)
    assert result.status == status and message in result.stderr


def test_both_tracers_see_the_same_calls(uftrace, calltrail, values):
    options = ["--no-event", "-F", "main", "-N", "^std::|^__cxa|^_Unwind"]
    assert calltrail.record(*options, values).tree() == uftrace.record(*options, values).tree()


def test_both_tracers_see_the_same_threads_and_libraries(uftrace, calltrail, family):
    ours, theirs = (tracer.record("--no-event", family) for tracer in (calltrail, uftrace))
    for root in ("worker", "use", "nest"):
        assert ours.tree(root=root) == theirs.tree(root=root) != ""


def exported(recording, *options):
    recording.view("dump", "--format=uftrace", "-o", "exported", *options)
    return Recording(Path("exported"), "uftrace")


def test_uftrace_shows_an_export_with_the_same_calls_times_and_values(calltrail, values):
    trace = calltrail.record("-A", "play@arg1/i32,arg2/s,fparg1", "-R", "nest@retval", "-T",
                             "mirror@read=page-fault", "-N", "play@if:arg1==2", values)
    copy = exported(trace)
    for view in ("report -s func", "report -s func -f call,self-max", "replay -F main --no-merge"):
        ours, theirs = (
            [line for line in same_spacing(text.split("\n\n")[0])
             if not re.search(r"\| +/\*", line)]
            for text in (trace.view(*view.split(), "--compensate=no"), copy.view(*view.split())))
        assert ours == theirs
    assert "/* diff:page-fault (major=" in copy.view("replay")
    assert "/* prog.cpp:9 */" in copy.view("replay", "--srcline")
    assert copy.info()["exe image"] == str(values)


def test_an_export_keeps_threads_children_and_new_programs(calltrail, family):
    trace = calltrail.record("--no-event", family)
    copy = exported(trace)
    assert copy.tree(root=None) == trace.tree(root=None)
    assert Recording(copy.path).tree(root=None) == trace.tree(root=None)
    assert copy.counts("leaf", "one", "two") == [7, 1, 1]


@pytest.mark.parametrize("later", ["", "leaf(1);"], ids=["alone", "then-the-first-thread"])
def test_a_thread_with_a_childs_first_event_is_exported_as_a_thread(calltrail, plain_cc, later):
    trace = calltrail.record("--no-event", "--no-libcall", "-P", "^in_thread|leaf", plain_cc("""
        #include "hazard.h"
        KEEP void *in_thread(void *unused) { return NULL; }
        int main(void)
        {
            leaf(0);
            if (fork())
                return wait(NULL) < 0;
            join_thread(start_thread(in_thread, 0));
            LATER
        }
    """.replace("LATER", later)))
    copy = exported(trace)
    tasks = (copy.path / "task.txt").read_text()
    [child] = re.findall(r"FORK .* pid=(\d+)", tasks)
    assert len(re.findall(rf"TASK .* pid={child}\n", tasks)) == 1
    assert copy.counts("in_thread", "leaf") == [1, 2 if later else 1]


def test_an_export_of_uftraces_own_data_replays_alike(uftrace, values):
    original = uftrace.record("--no-event", values)
    assert exported(Recording(original.path)).view("replay") == original.view("replay")


def test_an_export_follows_the_filters_and_says_what_it_leaves_out(calltrail, plain_cc):
    trace = calltrail.record("-P", ".", plain_cc(DEEP))
    assert call_tree(exported(trace, "-D", "2").view("replay")) == "main\n  nest"
    again = calltrail("dump", "-d", trace.path, "--format=uftrace", "-o", "exported")
    assert again.status == 1 and "exported exists" in again.stderr
    whole = calltrail("dump", "-d", trace.path, "--format=uftrace", "-o", "whole").checked()
    assert "478 calls are left out" in whole.stderr
