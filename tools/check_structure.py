"""Checks the layout that doc/architecture.md describes.

Includes run one way between folders, no folder is crowded, cmds/ stays small, no two headers define
a struct of one name, and no files call each other in a circle.

usage: check_structure.py OBJECT...   (run at the top of the source tree)
"""

import graphlib
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterator

# Besides itself and utils, a folder may include:
MAY_INCLUDE: dict[str, set[str]] = {
    "cmds": {"views", "analysis", "recorder", "patch", "trace", "binary", "arch", "wire"},
    "views": {"analysis", "trace", "binary"},
    "analysis": {"trace", "binary"},
    "recorder": {"patch", "trace", "binary", "arch", "wire"},
    "patch": {"trace/filter", "binary", "arch", "wire"},
    "trace": {"binary", "wire"},
    "binary": {"arch", "wire"},
    "libmcount": {"arch", "wire"},
    "arch": {"wire"},
    "wire": set(),
    "utils": set(),
}
MOST_FILES_IN_FOLDER = 25
LARGEST_SHARE_OF_CMDS = 0.15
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
                elif not any(header.startswith(f"{top}/") for top in allowed | {folder, "utils"}):
                    yield f"{path}:{number}: {folder}/ may not include {header}"


def crowded_folders() -> Iterator[str]:
    """A header does not count apart from its module."""
    counts = Counter(path.parent for top in [*MAY_INCLUDE, "tests"] for path in Path(top).rglob("*")
                     if path.suffix in (".c", ".cpp", ".S", ".py"))
    for folder, count in sorted(counts.items()):
        if count > MOST_FILES_IN_FOLDER:
            yield f"{folder}/ has {count} source files: split it at {MOST_FILES_IN_FOLDER}"


def large_cmds() -> Iterator[str]:
    lines = {top: sum(path.read_text().count("\n") for path in Path(top).rglob("*.[chS]"))
             for top in MAY_INCLUDE}
    if (share := lines["cmds"] / sum(lines.values())) > LARGEST_SHARE_OF_CMDS:
        yield f"cmds/ holds {share:.0%} of the code: move what is no command's own down"


def repeated_structs() -> Iterator[str]:
    """Each CPU defines its own version of some."""
    homes: dict[str, set[Path]] = defaultdict(set)
    for path in (path for top in MAY_INCLUDE for path in Path(top).rglob("*.h")):
        for name in re.findall(r"^struct (\w+) {", path.read_text(), re.M):
            homes[name].add(Path("arch", *path.parts[2:]) if path.parts[0] == "arch" else path)
    for name, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield f"struct {name} is defined in {' and '.join(sorted(map(str, paths)))}"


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
    faults = [*wrong_includes(), *crowded_folders(), *large_cmds(), *repeated_structs()]
    for binary in ("tool", "runtime"):
        faults += call_circles([path for path in sys.argv[1:] if binary in Path(path).parts])
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
