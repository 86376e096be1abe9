"""Runs commands with a time limit, and leaves none of their processes behind."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Union

Word = Union[str, int, Path]
TIMEOUT = 120.0


@dataclass(frozen=True)
class Result:
    status: int  # negative: killed by that signal
    stdout: str
    stderr: str

    @property
    def shell_status(self) -> int:
        return 128 - self.status if self.status < 0 else self.status

    @property
    def notices(self) -> str:
        """stderr, less the line that every recording gets where perf events are forbidden."""
        return re.sub(r"(?m)^calltrail: context switches are not recorded.*\n", "", self.stderr)

    def checked(self) -> "Result":
        if self.status != 0:
            raise AssertionError(f"status {self.status}\n{self.stdout[-1000:]}{self.stderr}")
        return self


class Process:
    """A command in a session of its own. Leaving the `with` block kills what is left of it."""

    def __init__(
        self, *command: Word, env: Mapping[str, Word] | None = None, stdin: str = ""
    ) -> None:
        self.command = [str(word) for word in command]
        # Files, not pipes: a daemon that keeps them open must not hold up the test.
        self._files = [tempfile.TemporaryFile("a+b") for _ in range(3)]
        os.write(self._files[0].fileno(), stdin.encode())
        self._files[0].seek(0)
        self._child = subprocess.Popen(
            self.command,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            stdin=self._files[0], stdout=self._files[1], stderr=self._files[2],
            start_new_session=True,
        )
        self.pid = self._child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.signal_group(signal.SIGKILL)
        self._child.wait()
        for file in self._files:
            file.close()

    def _written_to(self, number: int) -> str:
        descriptor = self._files[number].fileno()
        data = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return data.decode(errors="backslashreplace")

    @property
    def stdout(self) -> str:
        return self._written_to(1)

    @property
    def stderr(self) -> str:
        return self._written_to(2)

    def signal_group(self, number: int) -> None:
        os.killpg(self.pid, number)

    def wait_for_output(self, text: str) -> None:
        wait_until(lambda: text in self.stdout, f"{text!r} from {self.command}")

    def wait(self, timeout: float = TIMEOUT) -> Result:
        try:
            return Result(self._child.wait(timeout), self.stdout, self.stderr)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self.command} hangs\n{self.stderr[-1000:]}") from None


def with_bind_mount(source: Word, target: Word) -> list[Word]:
    """Words to put before a command, so that it alone finds `source` at `target`."""
    script = 'mount --bind "$1" "$2"; shift 2; exec "$@"'
    return ["unshare", "-Urm", "sh", "-ec", script, "-", source, target]


def run(
    *command: Word, env: Mapping[str, Word] | None = None, stdin: str = "",
    timeout: float = TIMEOUT,
) -> Result:
    """Run a command to its end; `env` adds to the environment."""
    with Process(*command, env=env, stdin=stdin) as process:
        return process.wait(timeout)


def wait_until(condition: Callable[[], object], what: str, timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)


def state_of(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def is_running(pid: int) -> bool:
    """A zombie does not count: in a container, nobody may ever reap it."""
    try:
        return state_of(pid) != "Z"
    except OSError:
        return False
