"""This system's build and the bundle, with the programs of other systems."""

import re
import shutil
from pathlib import Path

import pytest

from support.attaching import attached, running
from support.compiler import FLAVOURS, HAZARD_CASES
from support.output import call_tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, PAUSING
from support.terminal import Terminal
from support.tracer import BUILD, ROOT, Recording, copy_calltrail

pytestmark = pytest.mark.systems

ROOTS = BUILD / "systems"
RELEASES = sorted(path.parent.name for path in ROOTS.glob("*/packages")
                  if path.parent.name not in ("bare", "bundle"))


def inside(name):
    return [ROOT / "tools" / "in-system", ROOTS / name / "root"]


def build_in(name, source):
    Path("prog.c").write_text(source)
    run(*inside(name), "gcc", *FLAVOURS["ubuntu"].split(), f"-I{HAZARD_CASES}", "prog.c",
        "-pthread", "-o", "prog").checked()
    return "./prog"


@pytest.mark.parametrize("release", RELEASES)
def test_a_process_in_a_container_is_attached_to(release):
    with running(*inside(release), build_in(release, PAUSING), 500) as process:
        with attached(process.pid, until_exit=True) as recording:
            Path("go").touch()
        assert process.wait().checked().stdout.endswith("done\n")
    assert recording.counts("work", "leaf") == [1, 500]


@pytest.mark.parametrize("release", RELEASES)
def test_a_program_that_is_started_in_a_container_is_traced(release, tmp_path):
    program = build_in(release, CHAIN)
    result = run(copy_calltrail(tmp_path), "-P", ".@prog", *inside(release), program).checked()
    assert call_tree(result.stdout).endswith(CHAIN_TREE)


@pytest.fixture
def bundled(tmp_path):
    run("tar", "-xf", max(BUILD.glob("calltrail-*-*.tar.gz"), key=lambda p: p.stat().st_mtime)
        ).checked()
    [folder] = tmp_path.glob("calltrail-*")
    return Path(shutil.move(folder, tmp_path / "any folder")) / "bin" / "calltrail"


def test_the_bundle_needs_only_glibc_2_31(bundled):
    listing = run("readelf", "-dV", bundled).checked().stdout
    assert set(re.findall(r"NEEDED.*\[(\w+)", listing)) <= {"libc", "libm", "libdl", "libpthread",
                                                            "ld"}
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", listing)) <= 31


@pytest.mark.parametrize("system", ["bare", *RELEASES])
def test_the_bundle_records_attaches_and_runs_scripts(bundled, system):
    tool = [*inside(system), bundled]
    assert call_tree(run(*tool, build_in("bundle", CHAIN)).checked().stdout) == CHAIN_TREE
    run(*tool, "record", "-a", "ls", "/").checked()
    assert 'opendir("/")' in run(*tool, "replay").checked().stdout
    Path("count.lua").write_text("function uftrace_entry(c) print('in', c.name) end")
    assert "opendir" in run(*tool, "script", "-S", "count.lua").checked().stdout
    with running(*inside(system), build_in("bundle", PAUSING), 1) as process:
        run(*tool, "record", "-d", "attached", "-p", process.pid, "--duration", "200ms").checked()
    assert Recording(Path("attached")).calls()["access"]


def test_the_bundle_draws_on_a_system_with_no_terminfo(bundled):
    run(*inside("bare"), bundled, "record", build_in("bundle", CHAIN)).checked()
    script = f"mount -t tmpfs none /lib/terminfo && exec '{bundled}' tui"
    with Terminal(*inside("bare"), "sh", "-c", script) as terminal:
        terminal.wait_for("main")
