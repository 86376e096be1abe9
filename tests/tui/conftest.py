"""The TUI runs in tmux, mostly on a staged recording, whose times are always the same."""

import contextlib

import pytest

from support.staged import stage
from support.terminal import Terminal
from support.tracer import CALLTRAIL

SHOP = """
    thread 100 shop
      main 10us
        load("menu.txt") = 3 20us
          parse 10us x4
        serve(1) = 0 10us
          lookup("tea") = 2 20us
          log 10us
        tidy 10us
        serve(2) = -1 10us
          lookup("coffee") = 7 100us
            compare 5us x100
          log 10us
        report 40us
          log 20us
    thread 101 worker
      work 100us
        lookup("milk") = 1 100us
        !tick
        flush 200us
"""


@pytest.fixture
def shop():
    return stage(SHOP, name="shop.data")


@pytest.fixture
def tui():
    """Opens a recording, and waits until nothing is being worked out."""
    with contextlib.ExitStack() as terminals:
        def start(recording, *options, **settings):
            terminal = terminals.enter_context(
                Terminal(CALLTRAIL, "tui", "-d", recording.path, *options, **settings))
            terminal.wait_for("q quit")
            return terminal

        yield start
