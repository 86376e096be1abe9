"""Debian's redis-server, on loopback."""

import contextlib
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .process import Process, Word, run


@dataclass(frozen=True)
class Redis:
    pid: int
    port: int

    def ask(self, *words: Word) -> str:
        return run("redis-cli", "-p", self.port, *words).checked().stdout.strip()

    def load(self, *options: Word) -> list[Word]:
        """A command that keeps it busy, and fails at the first error."""
        return ["redis-benchmark", "-p", self.port, "-q", "-c", 8, *options]


@contextlib.contextmanager
def redis_server(folder: Path) -> Iterator[Redis]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # It is one program, which acts on its name.
    program = folder / "redis-server"
    if not program.exists():
        shutil.copy(shutil.which("redis-check-rdb") or "redis-check-rdb", program)
    with Process(program, "--bind", "127.0.0.1", "--port", port, "--dir", folder,
                 "--save", "", "--enable-debug-command", "local") as server:
        server.wait_for_output("Ready to accept")
        yield Redis(server.pid, port)
