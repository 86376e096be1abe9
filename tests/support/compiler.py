"""Builds test programs. TEST_CC and TEST_CXX name the compilers."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .process import Word, run
from .tracer import BUILD

CC = os.environ.get("TEST_CC", "gcc")
CXX = os.environ.get("TEST_CXX", "clang++" if "clang" in CC else "g++")
HAZARD_CASES = Path(__file__).resolve().parents[1] / "hazards" / "cases"

CPU = run(CC, "-dumpmachine").stdout.partition("-")[0]

MUSL_CC = os.environ.get("TEST_MUSL_CC", "musl-gcc")


def musl_flags() -> str:
    """musl's compiler does not look for the kernel's headers."""
    return f"-idirafter/usr/include -idirafter/usr/include/{CPU}-linux-gnu"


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


# Before glibc 2.34 these are libraries of their own.
PARTS_OF_LIBC = ("-pthread", "-ldl", "-lrt")
# With only such flags, the output depends on no other file and holds no path of the test's.
CACHEABLE_FLAG = re.compile(
    r"-([DUO].*|[fm](?!sanitize|profile)[\w=.+,-]+|std=.*|Wl(,-z,[\w-]+)+|w|s|pg|pthread|shared"
    r"|static(-pie)?|idirafter.*|(no-)?pie|rdynamic|l(m|dl|rt|sqlite3|seccomp))")
CACHE = BUILD / "test-programs"


@functools.lru_cache(maxsize=None)
def _toolchain(compiler: str) -> bytes:
    """What every program of this compiler depends on."""
    version = run(compiler, "-v").stderr + run(compiler, "-print-file-name=libc.so").stdout
    headers = b"".join(path.read_bytes() for path in sorted(HAZARD_CASES.glob("*.h")))
    return hashlib.sha256(version.encode() + headers).digest()


def _cache_entry(compiler: str, source: Path, flags: list[str], output: Path) -> Path | None:
    text = source.read_bytes()
    includes = re.findall(rb'(?:#\s*include|\.incbin)\s*\\?"([^"]*)', text)
    if (b"__FILE__" in text or not all(CACHEABLE_FLAG.fullmatch(flag) for flag in flags)
            or not all((HAZARD_CASES / name.decode()).is_file() for name in includes)):
        return None
    key = repr((_toolchain(compiler), source.name, output.name, flags, text))
    return CACHE / hashlib.sha256(key.encode()).hexdigest()


def build(compiler: str, source: Path, *flags: Word, output: Path) -> None:
    """Compiles and links, or copies the output of an earlier time."""
    words = [str(flag) for flag in (*flags, *PARTS_OF_LIBC)]
    entry = _cache_entry(compiler, source, words, output)
    output.unlink(missing_ok=True)
    if entry and entry.exists():
        shutil.copy(entry, output)
        return
    run(compiler, f"-I{HAZARD_CASES}", source, *words, "-o", output).checked()
    if entry:
        CACHE.mkdir(exist_ok=True)
        os.replace(shutil.copy(output, f"{entry}.{os.getpid()}"), entry)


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
        build(compiler, source, *flavour, *flags, output=output)
        return output

    def for_the_tool(self, source: str, name: str) -> Path:
        """A library to preload into calltrail, whose glibc may not be that of TEST_CC."""
        return self(source, "-shared", "-fPIC", "-DLIBRARY", name=name, compiler="gcc")

    def library(self, source: str | Path, *flags: Word, name: str, cxx: bool = False) -> Path:
        """Build a shared library, which a program links by having its path among its flags."""
        return self(source, "-shared", "-fPIC", "-DLIBRARY", *flags, name=name, cxx=cxx)
