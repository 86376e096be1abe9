"""Which process? Each one's command line, parent, start and status, in every view of threads."""

import csv
import json
import re
from pathlib import Path

import pytest

from support.perfetto import decode

FAMILY = r"""
    #include "hazard.h"
    #include <signal.h>
    #include <spawn.h>
    #include <sys/wait.h>
    extern char **environ;
    int main(int count, char **words)
    {
        char *odd[] = { words[0], "3", "secret word", "\033[1m<b>", NULL };
        pid_t child;

        if (count > 1)
            return words[1][0] == 'a' ? abort(), 0 : atoi(words[1]);
        if (!fork())
            execv(words[0], odd);
        wait(NULL);
        posix_spawn(&child, words[0], NULL, NULL, (char *[]){ words[0], "abort", NULL }, environ);
        wait(NULL);
        if (!fork())
            _exit(5);
        wait(NULL);
        return 0;
    }
"""
NOTHING_TRACED = ["-U", ".", "--no-libcall"]


def processes_of(trace, *options):
    tasks = json.loads(trace.view("report", "--task", "--format=json", *options))["tasks"]
    return sorted(tasks, key=lambda task: task["start_ns"])


def test_a_child_that_was_reaped_unseen_is_not_shown_as_running(plain_cc, calltrail):
    """The recorder is held up while the child lives."""
    trace = calltrail.record(plain_cc("""
        #include "hazard.h"
        #include <signal.h>
        int main(void)
        {
            kill(getppid(), SIGSTOP);
            if (!fork())
                raise(SIGKILL);
            wait(NULL);
            return kill(getppid(), SIGCONT);
        }
    """))
    first, child = processes_of(trace)
    assert first["status"] == "exit 0" and child["status"] in ("ended", "SIGKILL")


@pytest.mark.parametrize("options", [[], NOTHING_TRACED])
def test_each_process_has_its_command_parent_start_and_status(plain_cc, calltrail, options):
    program = plain_cc(FAMILY)
    trace = calltrail.record(*options, program)
    first, *children = processes = processes_of(trace)
    assert [(each["command"][1:], each["status"]) for each in processes] == [
        ([], "exit 0"), (["3", "secret word", "\033[1m<b>"], "exit 3"), (["abort"], "SIGABRT"),
        ([], "exit 5")]
    assert {child["parent_pid"] for child in children} == {first["pid"]}
    assert all(child["start_ns"] > 0 for child in children)

    shown = f"{program} 3 'secret word' '\\x1b[1m<b>'"
    assert re.search(rf"{first['pid']} +[\d.]+ .?s +exit 3 +{re.escape(shown)}\n",
                     trace.view("report", "--task"))
    assert re.search(rf"\+----prog \(parent {first['pid']}, started at .*, exit 3\): "
                     rf"{re.escape(shown)}\n", trace.view("graph", "--task"))
    for view in ("report", "graph"):
        assert "&lt;b&gt;" in trace.view(view, "--task", "--format=html")
    rows = list(csv.DictReader(trace.view("report", "--task", "--format=csv").splitlines()))
    assert [row["Command"] for row in rows if row["Status"] == "exit 3"] == [shown]
    [root] = json.loads(trace.view("graph", "--task", "--format=json"))["tasks"]
    assert [child["exit_code"] for child in root["children"]] == [3, None, 5]

    labels = [event["args"]["labels"] for event in
              json.loads(trace.view("dump", "--format=chrome"))["traceEvents"]
              if event["name"] == "process_labels"]
    trace.view("dump", "-o", "family.pftrace")
    tracks = [packet.get("track", {}) for packet in decode(Path("family.pftrace"))["packet"]]
    assert sorted(track["process"]["label"] for track in tracks if "process" in track) == (
        sorted(labels))
    assert len(labels) == 4 and labels[1].startswith(shown)


def test_no_args_leaves_command_lines_out_of_every_view(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(FAMILY), "0", "secret")
    for view in ("report --task", "report --task --format=json", "graph --task", "info",
                 "info --format=json", "dump --format=chrome", "dump --format=perfetto"):
        assert "secret" in trace.view(*view.split())
        assert "secret" not in trace.view(*view.split(), "--no-args")
    assert "secret" not in trace.view("dump", "--format=html", "--no-args")


def test_record_no_args_stores_no_command_line(plain_cc, calltrail):
    trace = calltrail.record("--no-args", plain_cc(FAMILY), "0", "secret")
    [process] = processes_of(trace)
    assert process["command"] is None and process["executable"].endswith("/prog")
    assert "secret" not in trace.view("info")


def test_a_process_that_is_killed_has_its_signal(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(r"""
        #include "hazard.h"
        #include <signal.h>
        #include <sys/wait.h>
        int main(void)
        {
            siginfo_t info;
            if (!fork())
                raise(SIGKILL);
            waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
            usleep(500000); /* it is a zombie meanwhile */
            raise(SIGTERM);
        }
    """), status=143)
    assert [each["status"] for each in processes_of(trace)] == ["SIGTERM", "SIGKILL"]


def test_a_child_has_its_parent_whichever_of_its_threads_is_read_first(plain_cc, calltrail):
    """The busy thread makes buffers come free in no order."""
    trace = calltrail.record("--no-event", "--no-libcall", "-P", "leaf", plain_cc(r"""
        #include "hazard.h"
        static volatile int is_over;
        void *once(void *unused) { leaf(1); return NULL; }
        void *busy(void *unused) { while (!is_over) leaf(1); return NULL; }
        int main(void)
        {
            leaf(1);
            pthread_t thread = start_thread(busy, 0);
            for (int i = 0; i < 300; i++) {
                if (!fork())
                    join_thread(start_thread(once, 0)), leaf(1), _exit(0);
                wait(NULL);
            }
            is_over = 1;
            join_thread(thread);
        }
    """))
    first, *children = [task for task in processes_of(trace) if task["tid"] == task["pid"]]
    assert [child["parent_pid"] for child in children] == [first["pid"]] * 300
