"""Programs that cannot take the hooks, or have nothing to trace, run untouched and are named."""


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
