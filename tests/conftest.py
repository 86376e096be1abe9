"""Fixtures. Each test runs in an empty folder of its own, which is kept only if it fails."""

import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.runtimes import go as toolchains
from support.runtimes import pythons
from support.compiler import CPU, FLAVOURS, Compiler
from support.cpus import IS_EMULATED, needs_a_system, reason_to_skip
from support.tracer import Tracer, copy_calltrail

# Settings of the person who runs the tests that would change what calltrail does.
INHERITED = ("DEBUGINFOD_URLS", "GLIBC_TUNABLES", "LD_PRELOAD", "MAKEFLAGS", "MAKELEVEL",
             "NO_COLOR", "PAGER", "SUDO_GID", "SUDO_UID")


def pytest_configure():
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # Under nohup or a shell's "&" these are ignored, which the tested programs would inherit.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_itemcollected(item):
    if needs_a_system(item.nodeid):
        item.add_marker("system")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """TEST_SHARE=2/3 keeps the second of three shares. Neighbours often build the same program."""
    share, count = map(int, os.environ.get("TEST_SHARE", "1/1").split("/"))
    items[:] = [item for index, item in enumerate(items) if index // 4 % count == share - 1]


def pytest_runtest_setup(item):
    if reason := reason_to_skip(item.nodeid):
        pytest.skip(reason)


@pytest.fixture(autouse=True)
def own_folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in INHERITED:
        monkeypatch.delenv(name, raising=False)
    failed_before = request.session.testsfailed
    yield
    if request.session.testsfailed == failed_before:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture(params=FLAVOURS)
def cc(request, tmp_path):
    """Compiles a program; a test that asks for it runs once under each flavour of flags."""
    return Compiler(tmp_path, request.param)


@pytest.fixture
def plain_cc(tmp_path):
    """For a test in which the program's flags play no part, or which sets all of them itself."""
    return Compiler(tmp_path)


@pytest.fixture
def calltrail():
    return Tracer()


@pytest.fixture(params=["debian", *(pytest.param(version, marks=pytest.mark.slow)
                                    for version in pythons.VERSIONS)])
def python(request):
    """An interpreter to trace; the slow tests run once with each version."""
    if IS_EMULATED:
        pytest.skip("the installed Pythons are for another CPU")
    if request.param == "debian":
        return pythons.DEBIAN
    if not pythons.conda_python(request.param).exists():
        pytest.skip(pythons.NO_CONDA)
    return pythons.conda_python(request.param)


@pytest.fixture(params=["system", *(pytest.param(version, marks=pytest.mark.slow)
                                    for version in toolchains.VERSIONS)])
def go(request):
    """A Go toolchain; the slow tests run once with each version."""
    if CPU != "x86_64":
        pytest.skip("Go is traced on x86-64 only")
    found = toolchains.find_go(request.param)
    if not found:
        pytest.skip("tools/install-deps takes this Go from conda-forge, if micromamba is at hand")
    if found.minor_version < 18:
        pytest.skip("this system's Go is older than 1.18")
    return found


@pytest.fixture
def uftrace():
    """Debian's uftrace, as a black box to compare with."""
    if IS_EMULATED:
        pytest.skip("the installed uftrace is for another CPU, and aarch64's can crash under qemu")
    return Tracer("uftrace")


@pytest.fixture
def public_folder():
    """A folder that any user can work in, holding calltrail."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o777)
    copy_calltrail(folder)
    yield folder
    shutil.rmtree(folder)
