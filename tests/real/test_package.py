"""What is shipped does the main job with no checkout beside it."""

import shutil

import pytest

from support.output import call_tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import BUILD, ROOT, Tracer

pytestmark = pytest.mark.slow


def assert_traces_with_its_own_runtime(prefix, program):
    installed = Tracer(prefix / "bin" / "calltrail")
    assert call_tree(installed(program).checked().stdout) == CHAIN_TREE
    assert str(prefix) in installed("record", "printenv", "LD_PRELOAD").checked().stdout


def files_of(*query):
    return {word.lstrip(".") for word in run(*query).checked().stdout.split() if "/usr/" in word}


def test_the_debian_package(plain_cc, tmp_path):
    run("make", "-C", ROOT, f"BUILD={BUILD}", "deb").checked()
    package = max(BUILD.glob("calltrail_*.deb"), key=lambda path: path.stat().st_mtime)
    run("lintian", "--fail-on", "error,warning", package).checked()
    assert not files_of("dpkg-deb", "--contents", package) & files_of("dpkg", "-L", "uftrace")
    run("dpkg-deb", "--extract", package, "root").checked()
    assert_traces_with_its_own_runtime(tmp_path / "root" / "usr", plain_cc(CHAIN))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_clone_and_its_tarball_install_into_a_prefix(plain_cc, tmp_path):
    run("git", "clone", f"file://{ROOT}", "clone").checked()
    run("make", "-C", "clone", "dist").checked()
    [tarball] = tmp_path.glob("clone/build/calltrail-[0-9]*.tar.gz")
    run("tar", "-xf", tarball).checked()
    [source] = tmp_path.glob("calltrail-*")
    run("diff", "-r", "-x", ".git", "-x", "build", "-x", "config.mk", "clone", source).checked()
    run(source / "configure", f"--prefix={tmp_path}/prefix", "CFLAGS=-O1").checked()
    run("make", "-C", source, "-j2", "install", timeout=600).checked()
    for folder in ("clone", source):
        shutil.rmtree(folder)
    assert_traces_with_its_own_runtime(tmp_path / "prefix", plain_cc(CHAIN))
