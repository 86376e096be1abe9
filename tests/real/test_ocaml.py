"""OCaml 5 runs code on small stacks that have no room for a hook."""

import os
import shutil
from pathlib import Path

import pytest

from support.output import mentions
from support.process import run

pytestmark = pytest.mark.slow

PREFIX = Path("/opt/ocaml5")
FIBERS = """
    open Effect.Deep
    let[@inline never] rec down n = if n = 0 then 0 else 1 + down (n - 1)
    let () =
      let sum = ref 0 in
      for _ = 1 to 1000 do sum := !sum + try_with down 200 { effc = fun _ -> None } done;
      Gc.full_major ();
      print_int !sum
"""


@pytest.mark.parametrize("options", ["", "-e", "-P . -a"])
def test_fibers_are_left_alone_and_the_runtime_is_traced(calltrail, options):
    if not (PREFIX.exists() and shutil.which("micromamba")):
        pytest.skip("tools/install-deps takes OCaml 5 from conda-forge, if micromamba is at hand")
    Path("fibers.ml").write_text(FIBERS)
    run("micromamba", "run", "-p", PREFIX, "ocamlopt", "-g", "fibers.ml", "-o", "fibers").checked()
    trace = calltrail.record_unchanged(os.path.abspath("fibers"), options=options)
    assert trace.counts("caml_gc_full_major") == [1]
    assert mentions(trace.remarks(), "OCaml")
