"""top --count, on a program that does what it is told."""

from pathlib import Path

from support.process import wait_until
from support.programs import SERVER
from support.terminal import Terminal
from support.tracer import CALLTRAIL


def test_it_shows_the_rates_of_counted_calls(plain_cc):
    with Terminal(CALLTRAIL, "top", "--count", "--window", "60s", plain_cc(SERVER)) as terminal:
        wait_until(Path("orders").exists, "the program")
        Path("orders").write_text("w\n")
        terminal.wait_for(r"Calls/s.*\n.* [\d,]{5,} .*leaf")
