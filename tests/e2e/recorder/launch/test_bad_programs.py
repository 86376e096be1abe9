"""A program that cannot be traced is refused with the cause, and nothing is lost."""

import os

import pytest

from support.output import mentions
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import Recording

ELF_CLASS, ELF_MACHINE = 4, 18


def edited(path, offset, data):
    content = path.read_bytes()
    path.write_bytes(content[:offset] + data + content[offset + len(data):])


def make_bad_program(kind, cc):
    path = cc(CHAIN, *{"object": ["-c"],
                       "no loader": ["-Wl,--dynamic-linker=/no/such/loader"]}.get(kind, []),
              name="suspect")
    path.chmod({"setuid": 0o4755, "setgid": 0o2755, "no permission": 0o644}.get(kind, 0o755))
    if kind in ("missing", "folder", "fifo"):
        path.unlink()
        {"folder": os.mkdir, "fifo": os.mkfifo, "missing": str}[kind](path)
    elif kind in ("text", "empty", "truncated"):
        path.write_bytes({"text": b"words\n" * 50, "empty": b"",
                          "truncated": path.read_bytes()[:200]}[kind])
    elif kind == "riscv":
        edited(path, ELF_MACHINE, b"\xf3\0")
    elif kind == "32-bit":
        edited(path, ELF_CLASS, b"\1")
        edited(path, ELF_MACHINE, b"\3\0")
    return path


NOT_A_PROGRAM = {
    "missing": "no such file|not found|cannot find",
    "folder": "directory",
    "fifo": "not a regular file|not .*ELF",
    "text": "not .*ELF",
    "empty": "not .*ELF|empty",
    "truncated": "truncated|cut short|damaged",
    "riscv": "RISC-?V|another CPU",
    "32-bit": "32-bit|i386",
}
NOT_TRACEABLE = {
    "object": "object|not .*(executable|program)",
    "no permission": "permission|not executable",
    "no loader": "/no/such/loader",
    "setuid": "set-?u(ser-)?id",
    "setgid": "set-?g(roup-)?id",
}


@pytest.mark.parametrize("kind", NOT_A_PROGRAM | NOT_TRACEABLE)
def test_record_names_the_cause_and_keeps_the_last_recording(plain_cc, calltrail, tmp_path, kind):
    calltrail("record", plain_cc(CHAIN)).checked()
    result = calltrail("record", make_bad_program(kind, plain_cc))
    assert result.status > 0
    assert result.stdout == ""
    message = result.stderr.replace(str(tmp_path), "")
    assert mentions(message, "suspect", (NOT_A_PROGRAM | NOT_TRACEABLE)[kind])
    assert Recording(tmp_path / "calltrail.data").tree() == CHAIN_TREE


@pytest.mark.parametrize("kind", NOT_A_PROGRAM)
def test_patches_names_the_cause(plain_cc, calltrail, tmp_path, kind):
    result = calltrail("patches", make_bad_program(kind, plain_cc))
    assert result.status > 0
    assert mentions(result.stderr.replace(str(tmp_path), ""), "suspect", NOT_A_PROGRAM[kind])


@pytest.mark.parametrize("command", ["record", "live", "patches"])
def test_a_command_without_a_program_says_so(calltrail, command):
    result = calltrail(command)
    assert result.status > 0
    assert mentions(result.stderr, "program|file")


def test_a_missing_library_is_the_loaders_error_as_untraced(plain_cc, calltrail):
    library = plain_cc.library("int unused;", name="libgone.so")
    program = plain_cc(CHAIN, "-Wl,--no-as-needed", library)
    library.unlink()
    assert "libgone.so" in calltrail.record(program, status=127).result.stderr
