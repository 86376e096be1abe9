"""`record -p A,B` and `--children` put several processes into one recording."""

import contextlib
from pathlib import Path

from support.attaching import attached, code_of, running
from support.runtimes.libcs import linked
from support.output import mentions
from support.pipe_server import SERVER, ask, ends_well, server

# A process, its child and its grandchild each serve in a folder of their own.
FAMILY = SERVER.replace("EXTRA", "").replace("int main(void)", "int run_server(void)") + """
    int main(void)
    {
        if (!fork())
            CHECK(!chdir(fork() ? "child" : "grandchild"));
        run_server();
    }
"""
FOLDERS = [Path(), Path("child"), Path("grandchild")]


@contextlib.contextmanager
def family(cc):
    for folder in FOLDERS[1:]:
        folder.mkdir()
    with running(cc(FAMILY)) as process:
        process.wait_for_output("ready " * 3)
        yield process


def test_two_processes_share_one_timeline(plain_cc):
    Path("other").mkdir()
    static = linked(plain_cc, "static", SERVER.replace("EXTRA", "getppid()"), name="static")
    with running(server(plain_cc)) as first, running("env", "-C", "other", static) as second:
        with attached(first.pid, "-p", second.pid) as trace:
            ask(first, "b")
            ask(second, "c", Path("other"))
            ask(first, "f")
        order = [line for line in trace.view("replay", "-f", "tid").splitlines() if "leaf" in line]
        assert [str(second.pid) in line for line in order] == [False, True, False]
        with attached(f"{first.pid},{second.pid}") as trace:
            ask(second, "g", Path("other"))
        assert trace.counts("handle", "getppid") == [1, 1]
        assert ends_well(first) and ends_well(second, Path("other"))


def test_children_takes_every_descendant_and_leaves_each_as_it_was(plain_cc):
    with family(plain_cc) as process:
        [child] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        original = code_of(int(child))
        with attached(process.pid, "--children") as trace:
            for folder in FOLDERS:
                ask(process, "b", folder)
        assert trace.counts("handle") == [3]
        assert trace.info()["number of tasks"] == "3"
        assert code_of(int(child), original) == original


def test_children_is_suggested_for_a_parent(plain_cc, calltrail):
    with family(plain_cc) as process:
        result = calltrail("record", "-p", process.pid, "--duration", "10ms")
    assert mentions(result.stderr, "2 child processes.*--children")
