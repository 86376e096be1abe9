"""Tracing with little room and few rights. Mounts are made in a namespace of the test's own."""

import os
import re
from pathlib import Path

import pytest

from support.compiler import Compiler
from support.output import call_tree, mentions
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, LOOP, PAUSING, REFUSE
from support.tracer import CALLTRAIL, Recording, copy_calltrail

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")

# Does CHANGE, then makes calls in the main thread, in a new thread and in a child.
CHANGES_ITSELF = r"""
    #include "hazard.h"
    #include <sched.h>
    #include <sys/prctl.h>
    #include <sys/resource.h>
    KEEP void *work(void *unused) { for (int i = 0; i < 200000; i++) leaf(i); return NULL; }
    int main(int argc, char **argv)
    {
        CHECK(CHANGE);
        work(NULL);
        join_thread(start_thread(work, 0));
        pid_t child = fork();
        if (child == 0)
            _exit((u64)work(NULL));
        printf("%d\n", wait_for(child));
    }
"""


@pytest.fixture
def in_namespace(tmp_path):
    """Runs a shell script as root of a new namespace, in this folder, beside ./calltrail."""
    if run("unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/mnt").status != 0:
        pytest.skip("this system allows no private mount namespace")
    copy_calltrail(tmp_path)
    return lambda script: run("unshare", "-Urm", "bash", "-ec", script)


@pytest.mark.parametrize("mounts", [
    "mount -t tmpfs -o size=1m none /dev/shm",
    "mount -t tmpfs none /dev",
], ids=["1 MB", "none"])
def test_dev_shm_is_not_needed(plain_cc, in_namespace, tmp_path, mounts):
    plain_cc(LOOP)
    in_namespace(f"{mounts}; ./calltrail record ./prog 1000000").checked()
    assert Recording(tmp_path / "calltrail.data").counts("leaf") == [1_000_000]


def test_without_proc_the_program_is_not_started_and_the_cause_is_named(plain_cc, in_namespace):
    plain_cc(CHAIN)
    result = in_namespace("mount -t tmpfs none /proc; ./calltrail ./prog")
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "cannot read /proc")


def test_when_the_disk_fills_the_program_finishes_and_the_recording_opens(
        plain_cc, in_namespace, tmp_path):
    program = plain_cc(LOOP)
    result = in_namespace("""
        mkdir small; mount -t tmpfs -o size=1m none small
        trap 'cp -r small/data .' EXIT
        ./calltrail record -d small/data ./prog 5000000
    """)
    assert (result.status, result.stdout) == (0, run(program, 5_000_000).stdout)
    assert mentions(result.stderr, "no space|full", "small/data")
    recording = Recording(tmp_path / "data")
    assert 0 < recording.calls()["leaf"] < 5_000_000
    assert recording.is_cut_short()


@pytest.mark.parametrize("command", ["record", "live"])
@pytest.mark.parametrize("ending", ["touch go", "kill -TERM -- -$!", "kill -INT -- -$!",
                                    "kill -HUP -- -$!", "kill -KILL -- -$!"])
def test_nothing_is_left_in_tmp_or_dev_shm(plain_cc, in_namespace, command, ending):
    plain_cc(PAUSING)
    result = in_namespace(f"""
        mount --bind . /mnt; cd /mnt; unset TMPDIR; export XDG_CACHE_HOME=/mnt/.cache
        mount -t tmpfs none /tmp; mount -t tmpfs none /dev/shm
        set -m; ./calltrail {command} ./prog 10 >output &
        until grep -q ready output; do kill -0 $!; sleep 0.01; done
        {ending}; wait $! || true
        find /tmp /dev/shm -mindepth 1
    """)
    assert result.checked().stdout == ""


def test_an_unprivileged_user_without_a_home_can_trace(public_folder):
    program = Compiler(public_folder)(CHAIN)
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    result = run(*become * (os.geteuid() == 0), "env", "-i", "-C", public_folder,
                 "HOME=/nonexistent", "./calltrail", program)
    assert call_tree(result.checked().stdout) == CHAIN_TREE
    assert result.notices == ""


@pytest.mark.parametrize("change", [
    pytest.param(f"!setgid({NOBODY})&&!setuid({NOBODY})", marks=needs_root, id="setuid"),
    pytest.param('!chroot(".")&&!chdir("/")', marks=needs_root, id="chroot"),
    pytest.param("!prctl(PR_SET_DUMPABLE,0)", id="not dumpable"),
    pytest.param("!setrlimit(RLIMIT_FSIZE,(&(struct rlimit){9,9}))", id="no files"),
])
def test_a_program_that_confines_itself_is_still_traced(cc, calltrail, change):
    trace = calltrail.record_unchanged(cc(CHANGES_ITSELF, f"-DCHANGE={change}"))
    assert trace.counts("work", "leaf") == [3, 600_000]


@needs_root
def test_exec_as_another_user_is_traced(public_folder):
    program = Compiler(public_folder)(CHAIN, name="service")
    result = run(public_folder / "calltrail", "setpriv", f"--reuid={NOBODY}", program).checked()
    assert result.stdout.startswith("in b\n")
    assert call_tree(result.stdout).endswith(CHAIN_TREE)
    assert result.notices == ""


@pytest.mark.parametrize("namespaces", ["-U", "-Urpf", "-Urpf --mount-proc"])
def test_a_program_in_new_namespaces_is_traced(plain_cc, in_namespace, namespaces):
    plain_cc(CHAIN, name="contained")
    if in_namespace(f"unshare {namespaces} true").status != 0:
        pytest.skip("this system does not allow these namespaces")
    result = in_namespace(f"./calltrail unshare {namespaces} ./contained").checked()
    assert result.stdout.startswith("in b\n")
    assert call_tree(result.stdout).endswith(CHAIN_TREE)


def test_a_program_in_new_namespaces_with_its_own_network_is_named(plain_cc, in_namespace):
    plain_cc(CHAIN, name="contained")
    result = in_namespace("./calltrail unshare -Urn ./contained").checked()
    assert result.stdout.startswith("in b\n")
    assert not call_tree(result.stdout).endswith(CHAIN_TREE)
    assert mentions(result.stderr, "contained is not traced", "network namespace")


@pytest.mark.parametrize("call, mask, notice", [
    ("mprotect", "PROT_EXEC", None),
    ("mprotect", "PROT_WRITE", None),
    ("mprotect", "(PROT_WRITE|PROT_EXEC)", None),
    ("madvise", "MADV_WIPEONFORK", "a process is not traced: madvise"),
    ("pidfd_open", "0", None),
])
def test_a_refused_system_call_spares_the_program(cc, call, mask, notice):
    refuse = cc(REFUSE, f"-DCALL=SYS_{call}", f"-DMASK={mask}", name="refuse")
    result = run(CALLTRAIL, "-P", ".@prog", refuse, cc(CHAIN)).checked()
    assert result.stdout.startswith("in b\n")
    if notice:
        assert notice in result.stderr
        assert call_tree(result.stdout) != CHAIN_TREE
    else:
        assert (call_tree(result.stdout), result.notices) == (CHAIN_TREE, "")


@pytest.mark.parametrize("other, mask, notice", [
    ("memfd_create", "PROT_EXEC", "mprotect refused to make the hooks executable"),
    ("pwrite64", "PROT_WRITE", "mprotect refused to make its code writable"),
])
def test_a_refused_system_call_with_no_way_around_it_is_named(plain_cc, other, mask, notice):
    first = plain_cc(REFUSE, "-DCALL=SYS_mprotect", f"-DMASK={mask}", name="first")
    second = plain_cc(REFUSE, f"-DCALL=SYS_{other}", "-DMASK=0", name="second")
    result = run(CALLTRAIL, "-P", ".@prog", first, second, plain_cc(CHAIN)).checked()
    assert result.stdout.startswith("in b\n")
    assert f"prog is not traced: {notice}" in result.stderr


@needs_root
@pytest.mark.parametrize("change", ["chroot", "setuid"])
def test_a_program_that_cannot_read_libmcount_starts_in_silence_and_is_named(
        plain_cc, public_folder, change):
    program = Compiler(public_folder)(CHAIN, name="service")
    private = Path("private").resolve()
    private.mkdir(0o700)
    words = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "env", program]
    if change == "chroot":
        for file in re.findall(r"/\S+", run("ldd", program).stdout) + [program]:
            run("cp", "--parents", "-L", file, public_folder).checked()
        words = ["chroot", public_folder, program]
    result = run(copy_calltrail(private), "record", *words).checked()
    assert result.stdout == "in b\n"
    assert all(line.startswith("calltrail: ") for line in result.stderr.splitlines())
    assert mentions(result.stderr, "ran untraced", "could not have read libmcount")


@pytest.mark.parametrize("limit", ["--as=300000000", "--nofile=32", "--stack=200000"])
def test_tight_limits_are_enough(plain_cc, limit):
    result = run("prlimit", limit, CALLTRAIL, plain_cc(CHAIN)).checked()
    assert call_tree(result.stdout) == CHAIN_TREE
