"""live, which is meant when no command is named, beyond the calls that it prints."""

import pytest

from support.output import call_tree, parse_report
from support.programs import CHAIN, CHAIN_TREE


def report_and_replay(calltrail, *words):
    stdout = calltrail("--no-event", "--report", *words).checked().stdout
    return stdout.partition("# calltrail report\n#\n")[2].split("\n#\n# calltrail replay\n#\n")


def test_the_report_comes_first_and_can_be_sorted(plain_cc, calltrail):
    report, replay = report_and_replay(calltrail, "-s", "func", plain_cc(CHAIN))
    assert list(parse_report(report)) == ["a", "b", "main", "puts"]
    assert call_tree(replay) == CHAIN_TREE


def test_the_report_can_show_averages(plain_cc, calltrail):
    report, _ = report_and_replay(calltrail, "--avg-self", plain_cc(CHAIN))
    assert report.split()[:2] == ["Self", "avg"]


@pytest.mark.parametrize("options, named", [
    ("-s nosuch", "nosuch"), ("--avg-self --avg-total", "--avg-total"), ("--format=html", "html"),
])
def test_a_mistake_in_the_report_is_found_before_the_program_runs(plain_cc, calltrail, options,
                                                                  named):
    result = calltrail("--report", *options.split(), plain_cc(CHAIN))
    assert (result.status, result.stdout) == (1, "") and named in result.stderr


def test_a_message_does_not_name_the_file_behind_the_scenes(plain_cc, calltrail):
    result = calltrail("--samples", plain_cc(CHAIN))
    assert result.status == 1 and "--samples: this run has none" in result.stderr


@pytest.mark.parametrize("word, meant", [
    ("recrod", "record"), ("version", "--version"),
])
def test_a_word_that_is_no_program_gets_the_command_that_was_meant(calltrail, word, meant):
    result = calltrail(word, env={"PATH": "/nowhere"})
    assert result.status == 1 and f"did you mean {meant}?" in result.stderr
