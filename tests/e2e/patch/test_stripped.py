"""A stripped program is traced by its unwind tables, under whatever names can be found."""

import contextlib
import functools
import http.server
import re
import threading
from pathlib import Path

import pytest

from support.output import mentions
from support.process import run, with_bind_mount
from support.programs import CHAIN, CHAIN_TREE
from support.values import calls_of

OTHER_CHAIN = CHAIN.replace("in b", "in another b")


def strip(program, *options):
    """Strip a program, and return a debug file for it in a folder of its own."""
    debug = Path("symbols", f"{program.name}.debug")
    debug.parent.mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug).checked()
    run("strip", *options, program).checked()
    return debug


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def addresses(program, *functions):
    symbols = run("nm", program).stdout
    return [int(re.search(rf"(\w+) T {name}$", symbols, re.M)[1], 16) for name in functions]


def is_nameless(recording, *options):
    calls = recording.calls(*options)
    return calls["puts"] == 1 and not calls["b"] and any("prog+0x" in name for name in calls)


@pytest.mark.parametrize("keeps_sections", [True, False])
def test_functions_without_names_go_by_their_addresses(cc, calltrail, keeps_sections):
    program = cc(CHAIN)
    main, a, b = [f"prog+{address:#x}" for address in addresses(program, "main", "a", "b")]
    strip(program)
    if not keeps_sections:
        image = bytearray(program.read_bytes())
        image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
        program.write_bytes(image)
    assert calltrail.record_unchanged(program).tree(root=main).split() == [main, a, b, "puts"]
    assert calltrail.record("-P", a, program).counts(main, a, b) == [0, 1, 0]


def test_exported_functions_keep_their_names(cc, calltrail):
    program = cc(CHAIN, "-rdynamic", "-s")
    assert calltrail.record(program).tree() == CHAIN_TREE


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_debug_link_gives_names(cc, calltrail, folder, identity):
    program = cc(CHAIN, f"-Wl,--build-id={identity}")
    debug = strip(program)
    run("objcopy", f"--add-gnu-debuglink={debug}", program).checked()
    Path(folder).mkdir(exist_ok=True)
    linked = debug.rename(Path(folder, debug.name))
    assert calltrail.record(program).tree() == CHAIN_TREE

    strip(cc(OTHER_CHAIN, f"-Wl,--build-id={identity}", name="other")).rename(linked)
    assert is_nameless(calltrail.record(program))


def test_a_build_id_file_of_the_system_gives_names(cc, calltrail):
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/usr/lib/debug").status:
        pytest.skip("no private mount can cover /usr/lib/debug")
    program = cc(CHAIN, "-Wl,--build-id")
    identity = build_id(program)
    place = Path("root/.build-id", identity[:2], f"{identity[2:]}.debug")
    place.parent.mkdir(parents=True)
    strip(program).rename(place)
    replay = run(*with_bind_mount("root", "/usr/lib/debug"),
                 calltrail.tool, "-P", "b", program).checked().stdout
    assert "b() {" in replay


def test_mini_debug_info_gives_names(cc, calltrail):
    program = cc(CHAIN)
    debug = strip(program)
    run("xz", debug).checked()
    run("objcopy", "--add-section", f".gnu_debugdata={debug}.xz", program).checked()
    assert calltrail.record(program).tree() == CHAIN_TREE


@contextlib.contextmanager
def serving(folder):
    """debuginfod's protocol is a tree of files."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_debuginfod_gives_names_and_types(cc, calltrail, tmp_path):
    program = cc(CHAIN, "-g", "-Wl,--build-id")
    place = Path("served/buildid", build_id(program), "debuginfo")
    place.parent.mkdir(parents=True)
    strip(program).rename(place)
    with serving("served") as url:
        environment = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "fetched",
                       "no_proxy": "127.0.0.1"}
        trace = calltrail.record("-R", "main", program, env=environment)
        assert calls_of(trace, "main", "a", "b") == ["main() = 0", "a()", "b()"]

        unknown = cc(OTHER_CHAIN, "-s", "-Wl,--build-id")
        assert is_nameless(calltrail.record(unknown, env=environment))


def test_with_syms_gives_names_while_recording(cc, calltrail):
    program = cc(CHAIN, "-Wl,--build-id")
    debug = strip(program)
    assert calltrail.record("--with-syms", debug.parent, "-P", "b", program).counts("b") == [1]


@pytest.mark.parametrize("name", ["prog", "prog.debug", "any-name"])
def test_with_syms_adds_names_after_the_program_is_gone(cc, calltrail, name):
    program = cc(CHAIN, "-Wl,--build-id")
    debug = strip(program)
    debug.rename(debug.with_name(name))
    trace = calltrail.record(program)
    program.unlink()
    assert is_nameless(trace)
    assert trace.tree("--with-syms", debug.parent) == CHAIN_TREE


def test_with_syms_refuses_the_names_of_another_build(cc, calltrail):
    trace = calltrail.record(cc(CHAIN, "-s", "-Wl,--build-id"))
    debug = strip(cc(OTHER_CHAIN, "-Wl,--build-id"))
    assert is_nameless(trace, "--with-syms", debug.parent)
    result = calltrail("report", "-d", trace.path, "--with-syms", debug.parent)
    assert mentions(result.stderr, "build.id")


def test_types_that_dwz_moved_to_a_shared_file_are_found(cc, calltrail):
    source = """
        #include "hazard.h"
        #include <sys/stat.h>
        KEEP long wait_a_bit(struct timespec time, struct stat *unused) { return leaf(0) & 0; }
        int main(void) { return wait_a_bit((struct timespec){ 1, 2 }, 0); }
    """
    program, twin = cc(source, "-g"), cc(source, "-g", name="twin")
    run("dwz", "-m", "common.debug", program, twin).checked()
    assert calls_of(calltrail.record("-a", program), "wait_a_bit") == [
        "wait_a_bit(timespec{tv_sec=1, tv_nsec=2}, 0) = 0"]
