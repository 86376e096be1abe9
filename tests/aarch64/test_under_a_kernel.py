"""Attach and samples, on Debian's arm64 kernel under qemu-system.

TEST_SYSROOT holds the libraries, and TEST_GUEST the kernel and busybox.
"""

import base64
import os
import re
import shutil
from pathlib import Path

import pytest

from support.compiler import Compiler
from support.process import run
from support.tracer import Recording, copy_calltrail

pytestmark = [pytest.mark.vm, pytest.mark.skipif("TEST_GUEST" not in os.environ,
                                                 reason='run by "make test-aarch64-attach"')]
HERE = Path(__file__).parent


def copy_libraries(file, folder):
    source = Path(os.environ["TEST_SYSROOT"]) / "usr/lib/aarch64-linux-gnu"
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file).checked().stdout):
        if not (folder / name).exists():
            copy_libraries(shutil.copy(source / name, folder), folder)


def pack_root(root, guest):
    for folder in "bin", "lib":
        (root / folder).mkdir(parents=True)
    copy_libraries(copy_calltrail(root), root / "lib")
    for name, flavour in ("plain", "plain"), ("signed", "ubuntu"):
        Compiler(root, flavour)(HERE / "server.c", name=name)
    shutil.copy(guest / "bin/busybox", root / "bin")
    shutil.copy(HERE / "guest.sh", root / "init")
    run("sh", "-c", f"cd {root} && find . | cpio -o -H newc >../root.cpio").checked()
    return root.parent / "root.cpio"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The folder that guest.sh has filled."""
    folder, guest = tmp_path_factory.mktemp("guest"), Path(os.environ["TEST_GUEST"])
    console = run(
        "qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on", "-m", 1024,
        "-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
        "-kernel", next(guest.glob("boot/vmlinuz-*")), "-initrd", pack_root(folder / "root", guest),
        "-append", "console=ttyAMA0 quiet panic=-1", timeout=900).checked().stdout
    archive = re.search(r"begin-archive(.*)end-archive", console, re.S)
    assert archive, console
    (folder / "out.tar.gz").write_bytes(base64.b64decode(archive[1]))
    run("tar", "-xzf", folder / "out.tar.gz", "-C", folder).checked()
    return folder


@pytest.mark.parametrize("name", ["plain", "signed"])
class TestAttach:
    def test_the_program_goes_on_with_its_own_code(self, out, name):
        said = (out / f"{name}.out").read_text()
        assert "\ntraced first\n" in said and "\ntraced second\n" in said
        assert said.endswith("untraced at the end\nstatus 0\n")

    @pytest.mark.parametrize("attempt", ["first", "second"])
    def test_the_trace_starts_in_the_open_frames(self, out, name, attempt):
        recording = Recording(out / f"{name}-{attempt}")
        errors = (out / f"{name}-{attempt}.err").read_text()
        assert recording.is_whole(), errors
        assert re.search(r"^main\n  serve\n(    .*\n)*    handle", recording.tree())
        spins, leaves = recording.counts("spin", "leaf")
        assert spins > 0 and abs(spins - leaves) <= 1


def test_samples_unwind_through_signed_frames_and_slots(out):
    stacks = Recording(out / "sampled").view("dump", "--samples", "--format=flame-graph")
    assert re.search(r"^main;compute \d+$", stacks, re.M), (out / "sampled.err").read_text()
