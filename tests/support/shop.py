"""Staged recordings, whose times are exact, that the tests of several views share."""

import textwrap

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


def lines(text: str) -> list[str]:
    """Without the blank lines at either end, a common indent or spaces at the end of a line."""
    return [line.rstrip() for line in textwrap.dedent(text).strip("\n ").split("\n")]


def words(text: str) -> list[list[str]]:
    return [line.split() for line in text.strip().split("\n")]
