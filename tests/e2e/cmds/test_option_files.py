"""--opt-file reads files as people save them."""

from pathlib import Path

import pytest

from support.output import call_tree, mentions
from support.programs import CHAIN, CHAIN_TREE
from support.staged import stage

OPTIONS = "# Only the kitchen.\n-F cook   # and below\n\n-N 'operator new'\n"


@pytest.fixture
def kitchen():
    return stage("""
        thread 1 t
          main 1us
            cook 1us
              operator new 1us
              a.b 1us
              axb 1us
    """)


@pytest.mark.parametrize("content", [
    OPTIONS.encode(), OPTIONS.strip().encode(), OPTIONS.encode("utf-8-sig"),
    OPTIONS.replace("\n", "\r\n").encode(), OPTIONS.replace("\n", "\r").encode(),
    OPTIONS.encode() + b"\x1a", "-F\u00a0cook\t-N 'operator new'".encode(),
    b'--filter="cook" \\\n  -N operator\\ new',
], ids=["plain", "no last line end", "bom", "crlf", "cr", "ctrl-z", "no-break space", "shell"])
def test_every_way_of_saving_reads_alike(kitchen, content):
    Path("options").write_bytes(content)
    assert kitchen.tree("--opt-file", "options", root=None) == "cook\n  a.b\n  axb"


def test_a_backslash_in_a_pattern_stays(kitchen):
    Path("options").write_text(r"-F ^a\.b$")
    assert kitchen.tree("--opt-file", "options", root=None) == "a.b"


def test_the_options_count_where_the_file_is_named(kitchen):
    Path("options").write_text("-D 1")
    assert kitchen.tree("--opt-file", "options", "-D", 2) == "main\n  cook"
    assert kitchen.tree("-D", 2, "--opt-file", "options") == "main"


def test_a_file_may_name_the_command_and_the_program(plain_cc, calltrail):
    Path("options").write_text(f"record -P .\n{plain_cc(CHAIN)} -D 1\n")
    assert calltrail("--opt-file", "options").checked().stdout == "in b\n"
    assert call_tree(calltrail("replay", "--opt-file", "options").checked().stdout) == CHAIN_TREE
    assert calltrail("--opt-file", "options", "echo", "other").checked().stdout == "other\n"


@pytest.mark.parametrize("content, message", [
    (b"-D 1\n-F 'cook\n", "line 2: the quote"), (b"--dept-h 2", "--depth"), (b"-D x", "-D"),
    (b"-D", "-D"), (b"\x7fELF\0\0", "not UTF-8 text"), (b"--opt-file options", "options"),
    (OPTIONS.encode("utf-16"), "iconv"), (("\ufeff" + OPTIONS).encode("utf-16-be"), "iconv"),
    (OPTIONS.replace("Only", "Größe").encode("latin-1"), "not UTF-8 text"),
    ("-N \u201coperator new\u201d".encode(), "line 1: \u201c is a typographic mark"),
    (None, "cannot open"),
])
def test_a_bad_file_is_named_with_its_fault(calltrail, kitchen, content, message):
    if content:
        Path("options").write_bytes(content)
    result = calltrail("replay", "-d", kitchen.path, "--opt-file", "options")
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "options", message)
