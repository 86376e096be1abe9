"""Builds with other compilers, linkers and flags, and with capstone in a prefix of its own."""

import shutil

import pytest

from support.output import call_tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.runtime import assert_fits_every_libc
from support.tracer import ROOT, Tracer

pytestmark = pytest.mark.systems


def build(folder, *settings, env=None):
    run(ROOT / "configure", f"--config={folder}/config.mk", *settings, env=env).checked()
    make = ["make", "-C", ROOT, f"CONFIG={folder}/config.mk", f"BUILD={folder}/build", "WERROR=1"]
    run(*make, timeout=900).checked()
    return make


def check(folder, cc):
    assert_fits_every_libc(folder / "build" / "libmcount.so")
    tool = Tracer(folder / "build" / "calltrail")
    first = cc.library("void nothing(void) {}", "-Wl,-z,initfirst", name="libfirst.so")
    trace = tool.record("-P", ".@.", cc(CHAIN, "-Wl,--no-as-needed", first))
    assert "constructors" not in trace.result.notices
    assert trace.counts("main", "a", "b") == [1, 1, 1]
    assert call_tree(tool("./prog").checked().stdout) == CHAIN_TREE
    assert "</html>" in trace.view("dump", "--format=html")


@pytest.mark.parametrize("settings", [
    ["CC=clang", "CFLAGS=-O2 -flto", "LDFLAGS=-fuse-ld=lld"],
    ["CFLAGS=-O2 -flto=auto -ffat-lto-objects -fno-plt -fstack-protector-strong",
     "CPPFLAGS=-D_FORTIFY_SOURCE=3", "LDFLAGS=-Wl,-Bsymbolic-functions,-z,pack-relative-relocs"],
], ids=["clang", "distribution"])
def test_other_compilers_and_flags(settings, tmp_path, plain_cc):
    build(tmp_path, *settings)
    check(tmp_path, plain_cc)


def test_other_linkers(tmp_path, plain_cc):
    make = build(tmp_path, "CFLAGS=-O0")
    for linker in ("lld", "mold", "gold"):
        (tmp_path / "build" / "libmcount.so").unlink()
        run(*make, f"--assume-old={tmp_path}/build/flags", f"LDFLAGS=-fuse-ld={linker}").checked()
        check(tmp_path, plain_cc)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="capstone 5 comes from conda-forge")
def test_capstone_5_in_a_prefix_of_its_own(tmp_path, plain_cc):
    run("micromamba", "create", "-qy", "-p", tmp_path / "prefix", "-c", "conda-forge",
        "libcapstone=5", timeout=600).checked()
    build(tmp_path, "CFLAGS=-O1", env={"PKG_CONFIG_PATH": tmp_path / "prefix/lib/pkgconfig"})
    check(tmp_path, plain_cc)
