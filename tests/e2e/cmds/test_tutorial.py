"""The tutorial's commands work, and print what it shows, apart from the times."""

import os
import re
import shutil

from support.process import run
from support.tracer import BUILD, ROOT


def without_times(text):
    return [re.sub(r"[~+-]?\d+\.\d+ +[num]?s", "TIME", line).split() for line in text.splitlines()]


def test_each_command_prints_what_is_shown():
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    steps = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)",
                       (ROOT / "doc" / "tutorial.md").read_text(), re.M)
    assert len(steps) > 5
    for command, shown in steps:
        result = run("sh", "-c", command, env={"PATH": f"{BUILD}:{os.environ['PATH']}"}).checked()
        assert [line for line in result.notices.splitlines() if "is taken out" not in line] == []
        printed = without_times(result.stdout)
        assert [line for line in without_times(shown) if line not in printed] == [], command
