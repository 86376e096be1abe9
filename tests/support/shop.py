"""Staged recordings, whose times are exact, that the tests of several views share."""

import textwrap
from pathlib import Path

from .staged import stage
from .tracer import Recording

SHOP = """
    thread 100 shop
      main 2us
        open("menu") = 3 4us
        serve 2us x2
          cook 10us
          !bell
        serve 2us
          cook 40us
            cook 6us
    thread 101 cashier
      count 8us
"""

# Whatever could end a string, a tag, a cell, a label or a line in some format.
HOSTILE_NAMES = ['say "hi"', "</script><b>", "=SUM[A1]", "a,b;c", "back\\slash", "\x1b[31mred",
                 "caf\u00e9"]
HOSTILE = "thread 100 shop\n  main 2us\n" + "".join(f"    {name} 5us\n" for name in HOSTILE_NAMES)
PRINTED_NAMES = [name.replace("\x1b", "\\x1b") for name in HOSTILE_NAMES]


def stage_lines(folder: Path = Path("/src")) -> Recording:
    """Five samples. weigh() is inlined into serve(), and the system's abs() into weigh()."""
    own = str(folder / "shop.c")
    weighing = [("weigh", own, 4), ("serve", own, 20)]
    return stage("""
        thread 100 shop
          main 2ms
            serve 2ms
              *serve 0
              *serve 0
              *serve 1
              *serve 2
        thread 101 cashier
          count 2ms
            *count
    """, facts={"sample_period_ns": "1000000"}, addresses=[
        weighing, [("abs", "/usr/include/stdlib.h", 99), *weighing], [("serve", own, 21)]])


def lines(text: str) -> list[str]:
    """Without the blank lines at either end, a common indent or spaces at the end of a line."""
    return [line.rstrip() for line in textwrap.dedent(text).strip("\n ").split("\n")]


def words(text: str) -> list[list[str]]:
    return [line.split() for line in text.strip().split("\n")]
