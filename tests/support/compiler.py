"""Builds test programs. TEST_CC and TEST_CXX name the compilers."""

import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .process import Word, run

CC = os.environ.get("TEST_CC", "gcc")
CXX = os.environ.get("TEST_CXX", "clang++" if "clang" in CC else "g++")
HAZARD_CASES = Path(__file__).resolve().parents[1] / "hazards" / "cases"

CPU = run(CC, "-dumpmachine").stdout.partition("-")[0]

BRANCH_PROTECTION, NO_BRANCH_PROTECTION, PROTECTED_PLT, PROTECTION_MARKS = {
    "x86_64": ("-fcf-protection=full", "-fcf-protection=none", "-Wl,-z,ibtplt",
               "-Wl,-z,ibt,-z,shstk"),
    # Debian 12's start-up files have no landing pads, so a program cannot carry BTI's mark.
    "aarch64": ("-mbranch-protection=standard", "-mbranch-protection=none", "", ""),
}[CPU]
UBUNTU_DEFAULTS = (
    f"-O2 {BRANCH_PROTECTION} -fstack-protector-strong -fstack-clash-protection"
    f" -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -Wl,-z,now,-z,relro {PROTECTED_PLT}"
)
FLAVOURS = {
    # Spelt out, so that they are plain on Ubuntu too.
    "plain": f"-O0 {NO_BRANCH_PROTECTION} -fno-stack-protector -U_FORTIFY_SOURCE",
    "ubuntu": f"{UBUNTU_DEFAULTS} {PROTECTION_MARKS}",
}
UNKNOWN_TO_LINKER = {
    "gold": ("-Wl,-z,ibtplt", "-Wl,-z,ibt,-z,shstk"),
    "lld": ("-Wl,-z,ibtplt", "-Wl,-z,ibt,-z,shstk"),
}


@dataclass(frozen=True)
class Compiler:
    """Compiles into a folder under one flavour of flags; later flags override the flavour's.

    The "ubuntu" flavour optimises, so a source includes "hazard.h" for KEEP and NO_TAIL_CALL.
    """

    folder: Path
    flavour: str = "plain"

    def __call__(
        self, source: str | Path, *flags: Word, name: str = "prog", cxx: bool = False,
        compiler: str | None = None, linker: str | None = None,
    ) -> Path:
        output = self.folder / name
        if isinstance(source, str):
            text, source = source, output.with_suffix(".cpp" if cxx else ".c")
            source.write_text(textwrap.dedent(text))
        compiler = compiler or (CXX if source.suffix == ".cpp" else CC)
        flavour = FLAVOURS[self.flavour].split()
        if linker:
            flavour = [word for word in flavour if word not in UNKNOWN_TO_LINKER.get(linker, ())]
            flavour.append(f"-fuse-ld={linker}")
        run(compiler, *flavour, f"-I{HAZARD_CASES}", source, *flags, "-o", output).checked()
        return output

    def library(self, source: str | Path, *flags: Word, name: str, cxx: bool = False) -> Path:
        """Build a shared library, which a program links by having its path among its flags."""
        return self(source, "-shared", "-fPIC", "-DLIBRARY", *flags, name=name, cxx=cxx)
