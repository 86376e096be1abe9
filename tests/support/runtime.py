"""What libmcount.so must look like, however it was built."""

import re
from pathlib import Path

from .compiler import CPU
from .process import run

IMPORTS = {"_r_debug", "__libc_single_threaded", "calltrail_relocated", "_dl_debug_addr",
           "__environ"}
EXPORTS = {"__asan_default_options", "calltrail_relocated@CALLTRAIL"}
OWN_IMPORTS = {"_setjmp"} if CPU == "aarch64" else set()
MARKS = {"x86_64": "IBT, SHSTK", "aarch64": "BTI, PAC"}[CPU]
SYMBOL = re.compile(r"^ *\d+: .*? (GLOBAL|WEAK|UNIQUE) +\w+ +(\w+) (\S+)", re.M)


def assert_fits_every_libc(library: Path) -> None:
    listing = run("readelf", "-W", "--dyn-syms", "-d", "-n", library).checked().stdout
    symbols = SYMBOL.findall(listing)
    imports = {(binding, name) for binding, section, name in symbols if section == "UND"}
    # Some linkers export the name of the version too.
    exports = {name for _, section, name in symbols if section not in ("UND", "ABS")}
    problems = [
        ("imports", imports ^ {("WEAK", name) for name in IMPORTS | OWN_IMPORTS}),
        ("exports", exports ^ EXPORTS),
        ("entries", set(re.findall(r"\((NEEDED|VERNEED|RELR|TEXTREL)\)", listing))),
        ("marks", set() if MARKS in listing else {MARKS}),
    ]
    if wrong := [(kind, found) for kind, found in problems if found]:
        raise AssertionError(f"{library} is wrong in: {wrong}")
