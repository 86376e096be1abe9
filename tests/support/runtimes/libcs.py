"""The ways to link a program other than with glibc's shared library."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest

from ..compiler import CC, MUSL_CC, Compiler, musl_flags
from ..process import Word

# name: compiler, flags
LINKAGES = {
    "static": (CC, "-static"),
    "static_pie": (CC, "-static-pie"),
    "musl": (MUSL_CC, musl_flags()),
    "static_musl": (MUSL_CC, f"-static {musl_flags()}"),
}


def linked(
    cc: Compiler, linkage: str, source: str | Path, *flags: Word, name: str = "prog"
) -> Path:
    compiler, own_flags = LINKAGES[linkage]
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    return cc(source, *own_flags.split(), *flags, name=name, compiler=compiler)
