"""usage: python -m bench [SECTION...]"""

import importlib
import os
import pkgutil
import re
import sys
import tempfile
from pathlib import Path

from support.tracer import BUILD

from . import sections
from .frame import Bench


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else os.uname().machine}, {os.cpu_count()} CPUs, "
            f"Linux {os.uname().release}, load {os.getloadavg()[0]:.1f}")


def main(chosen: list[str]) -> int:
    known = [module.name for module in pkgutil.iter_modules(sections.__path__)]
    if not set(chosen) <= set(known):
        print(f"bench: the sections are {', '.join(known)}", file=sys.stderr)
        return 2

    print(machine())
    missed = 0
    # Beside the build, because /tmp may be in memory and recordings must go to a disk.
    with tempfile.TemporaryDirectory(dir=BUILD, prefix="bench-") as folder:
        bench = Bench(Path(folder))
        for name in chosen or known:
            section = importlib.import_module(f"{sections.__name__}.{name}")
            print(f"\n{name}: {(section.__doc__ or '').splitlines()[0]}", flush=True)
            for figure in section.measure(bench):
                print(figure, flush=True)
                missed += not figure.meets_target
    print(f"\ntargets missed: {missed}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
