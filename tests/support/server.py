"""Gives orders to the program SERVER while it runs."""

import re
from pathlib import Path

from .process import Process, Result


class Server:
    """`process` is the program itself, or a tracer that started it."""

    def __init__(self, process: Process) -> None:
        process.wait_for_output("ready")
        self.process = process
        self.pid = int(re.findall(r"ready (\d+)", process.stdout)[0])
        self._done = 0

    def do(self, *orders: str | int) -> None:
        for order in orders:
            self._done += 1
            Path("orders").write_text(f"{order}\n")
            self.process.wait_for_output(f"done {self._done}\n")

    def end(self, order: str = "q") -> Result:
        Path("orders").write_text(f"{order}\n")
        return self.process.wait()
