"""The Pythons to trace: Debian's, and those that tools/install-deps takes from conda-forge."""

from __future__ import annotations

import os
import textwrap
from pathlib import Path

DEBIAN = Path("/usr/bin/python3")
CONDA = Path(os.environ.get("TEST_PYTHONS", "/opt/pythons"))
VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t")
NO_CONDA = "tools/install-deps takes this Python from conda-forge, if micromamba is at hand"


def conda_python(version: str) -> Path:
    return CONDA / version / "bin" / "python"


def script(text: str, name: str = "main.py") -> Path:
    """Writes an indented block as a file under the working directory."""
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path
