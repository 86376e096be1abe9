"""Checks that includes run one way between folders, and that no files call each other in a circle.

usage: check_structure.py OBJECT...   (run at the top of the source tree)
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Iterator

# Besides itself and utils, a folder may include:
MAY_INCLUDE: dict[str, set[str]] = {
    "cmds": {"trace", "binary", "wire"},
    "trace": {"binary", "wire"},
    "binary": {"arch", "wire"},
    "libmcount": {"arch", "wire"},
    "arch": {"wire"},
    "wire": set(),
    "utils": set(),
}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def wrong_includes() -> Iterator[str]:
    for folder, allowed in MAY_INCLUDE.items():
        for path in sorted(Path(folder).rglob("*.[chS]")):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if not (match := INCLUDE.match(line)):
                    continue
                quote, header = match.groups()
                parts = Path(header).parts
                if quote == "<" and not Path(header).is_file():
                    continue
                if parts[0] not in MAY_INCLUDE or ".." in parts:
                    yield f"{path}:{number}: write {header} from the top of the tree"
                elif parts[0] not in allowed | {folder, "utils"}:
                    yield f"{path}:{number}: {folder}/ may not include {header}"


def matches(pattern: str, *command: str) -> list[str]:
    return re.findall(pattern, subprocess.check_output(command, text=True), re.M)


def call_circles(objects: list[str]) -> Iterator[str]:
    """Calls are read from relocations, so a function's address in a table does not count."""
    home = {name: path for path in objects for name in matches(r" T (\S+)$", "nm", path)}
    callees: dict[str, dict[str, str]] = defaultdict(dict)
    for path in objects:
        for name in matches(r"(?:_PLT32|_CALL26|_JUMP26) +(\w+)", "objdump", "-r", path):
            if home.get(name, path) != path:
                callees[path][home[name]] = name
    while True:
        try:
            graphlib.TopologicalSorter(callees).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = (f"{a} calls {callees[a][b]}" for a, b in zip(circle, circle[1:]))
            yield "a circle of calls: " + ", ".join(steps)
            del callees[circle[0]][circle[1]]


def main() -> int:
    faults = list(wrong_includes())
    for binary in ("tool", "runtime"):
        faults += call_circles([path for path in sys.argv[1:] if binary in Path(path).parts])
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
