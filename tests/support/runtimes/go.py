"""The Go toolchains to test with: the system's, and those that tools/install-deps fetches."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..process import Word, run
from ..tracer import BUILD, ROOT

CONDA = Path(os.environ.get("TEST_GOS", "/opt/go"))
VERSIONS = ("1.18", "1.22", "1.26")
PROGRAMS = ROOT / "tests" / "e2e" / "go" / "programs"


@dataclass(frozen=True)
class Go:
    tool: Path

    def run(self, *words: Word, uses_cgo: bool = False) -> str:
        env: dict[str, Word] = {"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": int(uses_cgo),
                                "CC": "gcc", "GOFLAGS": "", "GOTOOLCHAIN": "local"}
        return run(self.tool, *words, env=env, timeout=600).checked().stdout

    def build(self, name: str, *options: Word) -> Path:
        """Builds one of PROGRAMS into the working directory."""
        source = PROGRAMS / name / "main.go"
        self.run("build", "-o", name, *options, source, uses_cgo='import "C"' in source.read_text())
        return Path(name).resolve()

    @property
    def root(self) -> Path:
        return Path(self.run("env", "GOROOT").strip())

    @property
    def minor_version(self) -> int:
        return int(self.run("version").split()[2].split(".")[1])


def find_go(version: str) -> Go | None:
    tool = shutil.which("go" if version == "system" else str(CONDA / version / "bin" / "go"))
    return Go(Path(tool)) if tool else None
