"""Runs a command in a tmux of its own, types keys and reads the screen."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Callable, Mapping

from .process import Word, state_of

ENDED = re.compile(r"\[status (\d+)\]")
STYLE = re.compile(r"\x1b\[([\d;:]*)m")
WITH_STYLES = ("-e", "-N")


class Terminal:
    """When the command ends, the terminal says `[status N]`, and whether its modes changed."""

    patience = 20.0  # seconds

    def __init__(
        self, *command: Word, size: tuple[int, int] = (80, 24),
        env: Mapping[str, Word] | None = None,
    ) -> None:
        # The path of a socket must be short.
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-", dir="/tmp")
        self._pid_file = Path(self._folder.name) / "pid"
        settings = [f"{name}={text}" for name, text in (env or {}).items()]
        words = shlex.join(["env", "TERM=screen-256color", *settings, *map(str, command)])
        launch = shlex.quote(f"echo $$ >{self._pid_file}; exec {words}")
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", f"""
            trap : INT; modes=$(stty -g); sh -c {launch}; status=$?
            [ "$modes" = "$(stty -g)" ] || echo "[modes changed]"
            echo "[status $status]"; exec cat""")

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._tmux("kill-server")
        self._folder.cleanup()

    def _tmux(self, *words: Word) -> str:
        return subprocess.run(
            ["tmux", "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket", *map(str, words)],
            check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8").stdout

    @property
    def pid(self) -> int:
        return int(self._pid_file.read_text())

    def press(self, keys: str) -> None:
        """Keys by tmux's names, with spaces between: "Down Enter C-u q"."""
        self._tmux("send-keys", "--", *keys.split())

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def mouse(self, button: str, x: int, y: int) -> None:
        code = {"left": 0, "wheel up": 64, "wheel down": 65}[button]
        if self.ask("mouse_sgr_flag") == "1":
            release = f"\x1b[<0;{x + 1};{y + 1}m" if button == "left" else ""
            self.type(f"\x1b[<{code};{x + 1};{y + 1}M{release}")
        else:
            place = chr(33 + x) + chr(33 + y)
            self.type(f"\x1b[M{chr(32 + code)}{place}" + (f"\x1b[M#{place}" if not code else ""))

    def resize(self, width: int, height: int) -> None:
        self._tmux("resize-window", "-x", width, "-y", height)

    def ask(self, variable: str) -> str:
        return self._tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def glimpse(self, *options: str) -> str:
        """The screen at this moment, which may be half drawn."""
        return self._tmux("capture-pane", "-p", *options)

    def screen(self, *options: str) -> str:
        """The screen once it is drawn: the command rests, and nothing has changed since."""
        deadline = time.monotonic() + self.patience
        while True:
            rested, seen = self._is_resting(), self.glimpse(*options)
            if (rested and seen == self.glimpse(*options)) or time.monotonic() > deadline:
                return seen

    def styled(self) -> str:
        """The screen with its escape sequences."""
        return self.screen(*WITH_STYLES)

    def _is_resting(self) -> bool:
        try:
            return state_of(self.pid) not in "RD"
        except (OSError, ValueError):
            return True

    def selection(self) -> str:
        """What is in reverse video below the top line, with single spaces."""
        top, _, rest = self.glimpse(*WITH_STYLES).partition("\n")
        pieces = STYLE.split("".join(match[0] for match in STYLE.finditer(top)) + rest)
        is_reversed, text = False, ""
        for codes, piece in zip(pieces[1::2], pieces[2::2]):
            for code in re.sub(r"[34]8;5;\d+", "39", codes).split(";"):
                is_reversed = code == "7" or (is_reversed and code not in ("", "0", "27"))
            text += piece if is_reversed else " "
        return " ".join(text.split())

    def _await(self, look: Callable[[], str], is_right: Callable[[str], object]) -> str:
        deadline = time.monotonic() + self.patience
        while not is_right(seen := look()) and time.monotonic() < deadline:
            time.sleep(0.005)
        return seen

    def wait_for(self, pattern: str) -> re.Match[str]:
        screen = self._await(self.glimpse, lambda seen: re.search(pattern, seen, re.M))
        match = re.search(pattern, screen, re.M)
        assert match, f"no {pattern!r} on the screen:\n{screen}"
        return match

    def wait_until_gone(self, pattern: str) -> None:
        screen = self._await(self.glimpse, lambda seen: not re.search(pattern, seen, re.M))
        assert not re.search(pattern, screen, re.M), f"{pattern!r} stays on the screen:\n{screen}"

    def expect_selection(self, pattern: str) -> None:
        seen = self._await(self.selection, lambda seen: re.search(pattern, seen))
        assert re.search(pattern, seen), f"{seen!r} is selected, not {pattern!r}:\n{self.screen()}"

    def expect(self, expected: str, rows: slice = slice(1, -1)) -> None:
        """Those rows come to read so, apart from empty ones and the indentation of all."""
        def tidy(lines: list[str]) -> str:
            return textwrap.dedent("\n".join(line.rstrip() for line in lines if line.strip()))

        wanted = tidy(expected.splitlines())
        seen = self._await(lambda: tidy(self.glimpse().splitlines()[rows]), wanted.__eq__)
        assert seen == wanted, f"expected:\n{wanted}\nbut the screen is:\n{self.screen()}"

    def status(self) -> int:
        """Waits for the end, and insists that the terminal is as it was."""
        status = int(self.wait_for(ENDED.pattern)[1])
        assert "[modes changed]" not in self.screen()
        assert [self.ask(flag) for flag in ("alternate_on", "cursor_flag", "mouse_any_flag")] == [
            "0", "1", "0"]
        return status
