"""The man pages and the completions know every command and option that --help lists."""

import os
import re
import shutil

import pytest

from support.process import run, wait_until
from support.tracer import BUILD, CALLTRAIL, ROOT


def commands():
    return re.findall(r"^  ([a-z]+) ", run(CALLTRAIL, "--usage").checked().stdout, re.M)


def options_of(command):
    usage = run(CALLTRAIL, command, "--help").checked().stdout
    return set(re.findall(r"^  (?:-., | {4})(--[\w-]+)", usage, re.M))


def man_page(name):
    result = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / "man" / f"{name}.1")
    assert result.checked().stderr == ""
    return result.stdout


@pytest.mark.parametrize("words", ["--help", "-h", "help", "-D 3 --help", ""])
def test_help_without_a_command_lists_the_commands_on_one_screen(words):
    lines = run(CALLTRAIL, *words.split()).checked().stdout.splitlines()
    assert len(lines) < 24, "the next prompt needs a line too"
    assert max(map(len, lines)) <= 80
    assert [line.split()[0] for line in lines if line.startswith(" ")] == commands()
    assert "calltrail COMMAND --help" in lines[-1]


def test_help_of_the_default_command_lists_its_own_and_the_general_options():
    assert options_of("live") >= {"--follow", "--patch", "--filter", "--data", "--version"}


def test_each_command_has_a_page_with_all_its_options():
    assert "record" in commands()
    for command in commands():
        page = man_page(f"calltrail-{command}")
        assert f"calltrail-{command}(1)" in man_page("calltrail")
        assert "\nDESCRIPTION\n" in page, f"doc/man/calltrail-{command}.roff is missing"
        assert set(re.findall(r"^ {7}(?:-., )?(--[\w-]+)", page, re.M)) >= options_of(command)


def bash_completes(*words):
    script = f"""
        source {ROOT}/package/completion.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _calltrail "$1" "${{@: -1}}"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(run("bash", "-c", script, "-", CALLTRAIL, *words).checked().stdout.split())


def test_bash_offers_every_command_and_option():
    assert bash_completes("") == set(commands())
    assert bash_completes("--") == options_of("live")
    for command in commands():
        assert bash_completes(command, "--") == options_of(command)


@pytest.mark.parametrize("words, offered", [
    ("rep", "replay report"),
    ("-d folder repo", "report"),
    ("report -d fo", "folder"),
    ("report --data = fo", "folder"),
    ("report --opt-file fo", "folder form"),
    ("replay --trace o", "on off"),
    ("--trace o", "on off"),
    ("record -P . printen", "printenv"),
    ("record printenv --no-lib", ""),
    ("patches for", "form"),
])
def test_bash_knows_what_each_word_is(tmp_path, words, offered):
    (tmp_path / "folder").mkdir()
    (tmp_path / "form").touch()
    assert bash_completes(*words.split()) == set(offered.split())


@pytest.mark.parametrize("typed, completed", [
    ("repo", "report"),
    ("record --no-libc", "record --no-libcall"),
    ("--foll", "--follow"),
    ("report -d fo", "report -d folder/"),
    ("replay --trace=of", "replay --trace=off"),
    ("record -P . printen", "record -P . printenv"),
])
def test_zsh_completes_on_a_terminal(tmp_path, typed, completed):
    (tmp_path / "folder").mkdir()
    (tmp_path / "form").touch()
    shutil.copy(ROOT / "package" / "completion.zsh", "_calltrail")
    (tmp_path / ".zshrc").write_text(f"""
        fpath=({tmp_path} $fpath) path=({BUILD} $path) PS1='ready> '
        autoload -U compinit && compinit -u -D
    """)

    def tmux(*words):
        return run("tmux", "-S", "socket", "-f", os.devnull, *words).checked().stdout

    def await_line(line):
        wait_until(lambda: line in tmux("capture-pane", "-p").splitlines(), repr(line))

    tmux("new-session", "-d", f"ZDOTDIR={tmp_path} zsh -d")
    try:
        await_line("ready>")
        tmux("send-keys", "-l", f"calltrail {typed}\t")
        await_line(f"ready> calltrail {completed}")
    finally:
        tmux("kill-server")


def test_the_readme_lists_every_page_and_every_link_leads_somewhere():
    readme, pages = ROOT / "README.md", sorted(ROOT.glob("doc/*.md"))
    assert [page.name for page in pages if f"(doc/{page.name})" not in readme.read_text()] == []
    for page in (readme, *pages):
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
