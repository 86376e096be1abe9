"""-k and -K, on Debian's kernels under qemu. TEST_KERNELS names the folder that holds them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.compiler import Compiler
from support.kernel import events_in_calls
from support.output import mentions, parse_replay, with_callers
from support.process import run
from support.tracer import Recording, copy_calltrail

pytestmark = pytest.mark.vm
KERNELS = sorted(Path(os.environ.get("TEST_KERNELS", "/boot")).glob("vmlinuz-*"))

PROGRAM = """
    #include "hazard.h"
    KEEP void look(int fd) { char byte; CHECK(read(fd, &byte, 1) == 1); }
    KEEP void rest(void) { usleep(20000); NO_TAIL_CALL(); }
    KEEP void *in_thread(void *unused) { getppid(); return 0; }
    int main(int argc, char **argv)
    {
        int fd = open("/dev/zero", O_RDONLY);

        for (int i = 0; i < 50; i++)
            look(fd), leaf(i);
        rest();
        join_thread(start_thread(in_thread, 0));
        if (!fork())
            getpgrp(), _exit(0);
        wait(0);
        puts("ready"), fflush(stdout);
        return argc > 1 ? pause() : 0;
    }
"""


def pack_root(root):
    (root / "bin").mkdir(parents=True)
    programs = [copy_calltrail(root), Compiler(root)(PROGRAM, "-pthread", "-Wl,-z,now"),
                Path(shutil.copy(shutil.which("busybox"), root / "bin"))]
    shutil.copy(Path(__file__).with_name("guest.sh"), root / "init")
    for library in set(re.findall(r"\s(/\S+) \(", run("ldd", *programs).stdout)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    run("sh", "-c", f"cd {root} && find . | cpio -o -H newc >../root.cpio").checked()
    return root.parent / "root.cpio"


@pytest.fixture(scope="module", params=KERNELS, ids=lambda path: path.name)
def guest(request, tmp_path_factory):
    """The folder that guest.sh has filled."""
    folder = tmp_path_factory.mktemp("guest")
    # With a second CPU, the guest takes many minutes to patch its own code.
    console = run(
        "qemu-system-x86_64", "-accel", "tcg", "-smp", 1, "-m", 512, "-nodefaults", "-no-reboot",
        "-display", "none", "-serial", "stdio", "-serial", f"file:{folder}/out.tar.gz",
        "-kernel", request.param, "-initrd", pack_root(folder / "root"),
        "-append", "console=ttyS0 quiet panic=-1 mitigations=off nosoftlockup", timeout=1800
    ).checked().stdout
    assert run("tar", "-xzf", folder / "out.tar.gz", "-C", folder).status == 0, console
    return folder


def paths(recording, *options):
    return [";".join(each.text for each in (*callers, call))
            for call, callers in with_callers(parse_replay(recording.view("replay", *options)))]


def count(pattern, lines):
    return sum(bool(re.search(pattern, line)) for line in lines)


SYSTEM_CALL = r"__\w+_sys_\w+"


def test_each_system_call_lies_within_its_library_call(guest):
    calls = paths(Recording(guest / "shallow"))
    assert (guest / "shallow.err").read_text() == ""
    assert count(r"^main;look;read;__x64_sys_read$", calls) == 50
    assert count(rf"^in_thread;getppid;{SYSTEM_CALL}$", calls) == 1
    assert count(rf"(^|;)getpgrp;{SYSTEM_CALL}$", calls) == 1
    assert not count(rf"{SYSTEM_CALL};", calls)


def test_a_depth_shows_callees_and_the_switch_within_them(guest):
    recording = Recording(guest / "deep")
    calls = paths(recording)
    assert count(r"^main;look;read;.*ksys_read;vfs_read$", calls) == 50
    assert max(len(path.split(";")) for path in calls if path.startswith("main;look;read")) == 7
    assert any(re.match(r"main;rest;usleep;.*nanosleep", path) and text == "linux:schedule"
               for path, text in events_in_calls(recording))
    assert re.search(r";read;.*;vfs_read_\[k\]", recording.view("dump", "--format=flame-graph"))


def test_the_views_choose_between_the_kernels_calls_and_the_programs(guest):
    recording = Recording(guest / "deep")

    def roots(*options):
        return {path.split(";")[0] for path in paths(recording, *options)}

    assert not count(SYSTEM_CALL, roots()) and count(SYSTEM_CALL, roots("--kernel-full"))
    only = paths(recording, "--kernel-only")
    assert count("vfs_read$", only) >= 50 and not count(r"\b(main|look)\b", only)


def test_filters_name_kernel_functions_while_recording(guest):
    calls = paths(Recording(guest / "filtered"))
    assert (guest / "filtered.err").read_text() == ""
    left_out = r"_read(;|$)"  # not __rcu_read_lock, which may run on the way back from any call
    assert count(left_out, paths(Recording(guest / "deep"))) >= 50
    assert calls.count("look;read") == 50 and not count(left_out, calls)


@pytest.mark.parametrize("ending", ["exit", "TERM", "KILL"])
def test_the_machine_is_left_as_it_was_found(guest, ending):
    before = (guest / "before").read_text()
    assert (guest / "during-KILL").read_text() != before
    assert (guest / f"after-{ending}").read_text() == before


def test_another_user_of_ftrace_is_left_alone(guest):
    has_instance = "current_tracer nop" in (guest / "during-KILL").read_text()
    assert (guest / "shared-events").read_text() == "sched:sched_process_exit\n"
    assert mentions((guest / "shared.err").read_text(), "something else uses") != has_instance
    assert count(SYSTEM_CALL, paths(Recording(guest / "shared"))) >= 50 * has_instance
