"""Programs that cannot take the hooks, or have nothing to trace, run untouched and are named."""

import pytest

from support.output import mentions
from support.process import run


def test_a_thin_executable_names_the_pattern_for_its_library(cc, calltrail):
    steps = "".join(f"KEEP int step{n}(int x) {{ return x * {1001 + n}; }}\n" for n in range(300))
    library = cc.library(f'#include "hazard.h"\n{steps}'
                         "int engine_main(void) { return step7(0) + step8(0); }",
                         name="libengine.so")
    program = cc("int engine_main(void); int main(void) { return engine_main(); }", library)
    assert "-P .@libengine" in calltrail.record(program).result.stderr.replace("'", "")
    followed = calltrail.record("-P", ".@libengine", program)
    assert followed.counts("step7") == [1]
    assert followed.result.notices == ""


@pytest.mark.slow
@pytest.mark.parametrize("cgo", [0, 1], ids=["pure", "cgo"])
def test_a_go_program_runs_and_is_named(calltrail, tmp_path, tmp_path_factory, cgo):
    (tmp_path / "gopher.go").write_text("package main\n" + 'import "C"\n' * cgo + """
        import ("fmt"; "runtime")
        func depth(n int) int { if n == 0 { runtime.GC(); return 0 }; return depth(n - 1) + 1 }
        func main() { c := make(chan int); go func() { c <- depth(100000) }(); fmt.Println(<-c) }
    """)
    cache = tmp_path_factory.getbasetemp() / "go-cache"
    run("go", "build", "gopher.go", env={"CGO_ENABLED": cgo, "GOCACHE": cache}).checked()
    for command in (["./gopher"], ["env", "./gopher"]):
        trace = calltrail.record_unchanged(*command, options="-P .")
        assert mentions(trace.result.stderr, "gopher", r"\bGo\b|static")
        assert trace.counts("main.depth") == [0]
