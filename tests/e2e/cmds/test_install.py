"""configure and make install."""

import os
import shutil
from pathlib import Path

from support.output import call_tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import BUILD, ROOT, Tracer, copy_calltrail


def make(*words):
    """A cross build keeps its configuration in its own folder."""
    config = [f"CONFIG={path}" for path in BUILD.glob("config.mk")]
    return run("make", "-C", ROOT, "--assume-old=all", f"BUILD={BUILD}", *config, *words).checked()


def files_below(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_an_installed_tree_runs_wherever_it_is_moved(plain_cc, tmp_path):
    make("install", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/tools")
    assert files_below("stage") >= {"opt/tools/bin/calltrail",
                                    "opt/tools/lib/calltrail/libmcount.so"}
    os.rename("stage/opt/tools", "moved")
    os.symlink(tmp_path / "moved/bin/calltrail", "link")
    installed = Tracer("./link")
    assert call_tree(installed(plain_cc(CHAIN)).checked().stdout) == CHAIN_TREE
    assert f"{tmp_path}/moved/" in installed("record", "printenv", "LD_PRELOAD").checked().stdout


def test_uninstall_removes_what_install_put_there(tmp_path):
    make("install", f"PREFIX={tmp_path}/prefix")
    Path("prefix/bin/other").touch()
    make("uninstall", f"PREFIX={tmp_path}/prefix")
    assert files_below("prefix") == {"bin/other"}


def test_a_folder_whose_name_ld_preload_cannot_hold_works_too(plain_cc, tmp_path):
    os.mkdir("my tools")
    result = Tracer(copy_calltrail(tmp_path / "my tools"))(plain_cc(CHAIN))
    assert call_tree(result.checked().stdout) == CHAIN_TREE


def test_a_missing_runtime_is_named(plain_cc, tmp_path):
    alone = Tracer(copy_calltrail(tmp_path))
    os.unlink("libmcount.so")
    result = alone("record", plain_cc(CHAIN))
    assert result.status > 0
    assert "libmcount.so" in result.stderr


def test_configure_names_the_package_of_each_missing_library(tmp_path):
    shutil.copy(ROOT / "configure", tmp_path)
    result = run("./configure", env={"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": ""})
    assert result.status > 0
    for library in ("capstone", "elf", "dw", "zstd", "pcre2", "luajit-5.1", "ncurses"):
        assert f"lib{library}-dev" in result.stderr
    assert not os.path.exists("config.mk")


def packages_for(*goals):
    return set(run(ROOT / "tools" / "install-deps", "--list", *goals).checked().stdout.split())


def test_the_demo_needs_only_the_packages_for_building():
    building = packages_for("all")
    assert packages_for("demo") == building
    assert {name for name in building if not name.endswith("-dev")} == {"build-essential",
                                                                        "pkg-config"}
    assert packages_for("test-unit") - building == {"libcmocka-dev"}
    assert not packages_for("test") & {"clang-tidy", "nodejs", "redis-tools", "chromium"}
    assert "redis-server" not in packages_for("--every-goal")
