"""Prints an SVG picture of the TUI on a recording of SQLite. `make picture` runs it."""

import html
import itertools
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from support.compiler import Compiler
from support.terminal import STYLE, Terminal
from support.tracer import CALLTRAIL, WORKLOADS, Tracer

COLUMNS, ROWS = 100, 22
WIDTH, HEIGHT, MARGIN = 8, 17, 8
INK, PAPER = "#d8dee9", "#1b1f27"
BASIC = ["#1b1f27", "#e06c75", "#98c379", "#e5c07b", "#2f4f88", "#c678dd", "#56b6c2", "#e5e9f0"]

# Fonts leave gaps between these, so they are drawn: left, top, width and height, in cells.
SHAPES = {
    "│": (0.45, 0.0, 0.1, 1.0), "─": (0.0, 0.48, 1.0, 0.05),
    **{chr(0x2588 + n): (0.0, 0.1, (8 - n) / 8, 0.8) for n in range(8)},
}


@dataclass(frozen=True)
class Look:
    ink: str = INK
    paper: str = PAPER
    is_bold: bool = False
    is_faint: bool = False
    is_reversed: bool = False


def indexed_color(index: int) -> str:
    if index < 16:
        return BASIC[index % 8]
    levels = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def restyle(look: Look, sequence: str) -> Look:
    codes = (int(code or 0) for code in sequence.split(";"))
    for code in codes:
        layer, index = divmod(code, 10)
        if code == 0:
            look = Look()
        elif layer == 0:
            look = replace(look, is_bold=look.is_bold or code == 1,
                           is_faint=look.is_faint or code == 2,
                           is_reversed=look.is_reversed or code == 7)
        elif layer in (3, 4):
            color = None if index == 9 else indexed_color(
                index if index < 8 else (next(codes), next(codes))[1])
            look = replace(look, ink=color or INK) if layer == 3 else replace(
                look, paper=color or PAPER)
    return look


def cells(screen: str) -> Iterator[list[tuple[Look, str]]]:
    look = Look()
    for line in screen.splitlines():
        row = []
        for number, piece in enumerate(STYLE.split(line)):
            if number % 2:
                look = restyle(look, piece)
            else:
                row += [(look, letter) for letter in piece]
        yield row


def box(x: float, y: float, width: float, height: float, color: str, extra: str = "") -> str:
    return (f'<rect x="{x * WIDTH:g}" y="{y * HEIGHT:g}" width="{width * WIDTH:g}" '
            f'height="{height * HEIGHT:g}" fill="{color}"{extra}/>')


def draw_run(x: int, y: int, look: Look, text: str) -> Iterator[str]:
    ink, paper = (look.paper, look.ink) if look.is_reversed else (look.ink, look.paper)
    extra = ' opacity=".55"' * look.is_faint + ' font-weight="bold"' * look.is_bold
    if paper != PAPER:
        yield box(x, y, len(text), 1, paper)
    for offset, letter in enumerate(text):
        if letter in SHAPES:
            left, top, width, height = SHAPES[letter]
            yield box(x + offset + left, y + top, width, height, ink, extra)
    letters = [(x + offset, letter) for offset, letter in enumerate(text)
               if letter != " " and letter not in SHAPES]
    if letters:
        places = " ".join(str(column * WIDTH) for column, _ in letters)
        yield (f'<text x="{places}" y="{y * HEIGHT + 13}" fill="{ink}"{extra}>'
               f'{html.escape("".join(letter for _, letter in letters))}</text>')


def draw(screen: str) -> Iterator[str]:
    rows = list(cells(screen))
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN}" height="{len(rows) * HEIGHT + 2 * MARGIN}"'
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="13" '
           'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">')
    yield f'<rect {size} rx="6" fill="{PAPER}"/>'
    yield f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">'
    for y, row in enumerate(rows):
        x = 0
        for look, run in itertools.groupby(row, key=lambda cell: cell[0]):
            text = "".join(letter for _, letter in run)
            yield "".join(draw_run(x, y, look, text))
            x += len(text)
    yield "</g></svg>"


def capture(folder: Path) -> str:
    """The calls view, and below it the flame graph."""
    program = Compiler(folder)(WORKLOADS / "sql.c", "-O2", "-l:libsqlite3.a", "-lm", name="sql")
    trace = Tracer().record("-P", ".", "-A", "sqlite3_prepare_v2@arg2/s", "-R",
                            "^sqlite3_(step|open)$@retval/i32", program, 50000)
    trace.path.rename("calltrail.data")
    with Terminal(CALLTRAIL, "tui", size=(COLUMNS, ROWS), env={"LC_ALL": "C.UTF-8"}) as terminal:
        terminal.wait_for("q quit")
        calls = terminal.styled()
        terminal.resize(COLUMNS, ROWS // 2 + 2)
        terminal.press("4")
        terminal.wait_for(r"% of all(.*\n)+.*q quit")
        return calls + "\x1b[0m\n" + terminal.styled()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print("\n".join(draw(capture(Path(scratch)))))
