"""Addresses in a binary, from binutils."""

import random
import re
from pathlib import Path

from .process import run


def symbols_of(binary: Path) -> dict[str, tuple[int, int]]:
    """The address and size of each function."""
    listing = run("nm", "-S", binary).checked().stdout
    return {name: (int(address, 16), int(size, 16))
            for address, size, name in re.findall(r"^(\w+) (\w+) [tTW] (\S+)$", listing, re.M)}


def addresses_in_functions(binary: Path, count: int) -> list[str]:
    """The same addresses each time, spread evenly over the functions' bytes."""
    chance = random.Random(1)
    functions = sorted(symbols_of(binary).values())
    chosen = chance.choices(functions, [size for _, size in functions], k=count)
    return [hex(address + chance.randrange(size)) for address, size in chosen]
