"""A Python program and its own tools behave as they do untraced."""

import json

import pytest

from support.process import run
from support.runtimes.pythons import script

WORK = """
    def leaf(x): return abs(x)
    def numbers():
        yield 1
    def work():
        leaf(1), list(numbers())
        try: leaf("")
        except TypeError: pass
"""


def test_deep_recursion_and_its_limit(python, calltrail):
    trace = calltrail.record_unchanged(python, script("""
        import sys
        def down(n): return n and 1 + down(n - 1)
        def deepest(n):
            try: return deepest(n + 1)
            except RecursionError: return n
        print(deepest(0))
        sys.setrecursionlimit(10**6)
        print(down(10_000 if sys.version_info < (3, 11) else 100_000))
    """))
    assert trace.counts("down") in ([10_001], [100_001])


@pytest.mark.parametrize("kind", ["profile", "trace"])
def test_the_programs_function_gets_the_same_events(python, calltrail, kind):
    trace = calltrail.record_unchanged(python, script(WORK + f"""
    import sys
    def hear(frame, event, argument):
        print(event, frame.f_code.co_name, frame.f_lineno, getattr(argument, "__name__", ""))
        return hear
    def fail(frame, event, argument): raise KeyError
    print(sys.get{kind}())
    sys.set{kind}(hear); work(); print(sys.get{kind}() is hear); sys.set{kind}(None)
    try: sys.set{kind}(fail); work()
    except KeyError: print(sys.get{kind}())
    work()
    """))
    assert trace.counts("leaf", "numbers") == [4, 2]
    assert "__main__.<module>;work;leaf;builtins.abs" in trace.paths()
    assert not any("work;work" in path for path in trace.paths())


def test_counts_equal_cprofiles_in_the_same_run(python, calltrail):
    trace = calltrail.record_unchanged(python, script(WORK + """
    import cProfile, json
    with cProfile.Profile() as profile:
        for _ in range(100): work()
    print(json.dumps({getattr(row.code, "co_name", row.code): row.callcount
                      for row in profile.getstats()}, sort_keys=True))
    """))
    theirs = json.loads(trace.result.stdout)
    assert (trace.counts("work", "leaf", "builtins.abs") == [100, 200, 200]
            == [theirs["work"], theirs["leaf"], theirs["<built-in method builtins.abs>"]])


def test_the_profile_module(python, calltrail):
    program = script(WORK + "\n    import profile\n    profile.Profile().runcall(work)")
    assert calltrail.record_unchanged(python, program).counts("leaf") == [2]


def test_pdb(python, calltrail):
    command = (python, "-m", "pdb", script(WORK + "\n    work()"))
    typed = "break leaf\ncontinue\nwhere\nstep\nclear 1\ncontinue\nquit\n"
    trace = calltrail.record(*command, stdin=typed)
    assert trace.result.stdout == run(*command, stdin=typed).stdout
    assert trace.counts("leaf") == [2]


def test_every_monitoring_id_is_the_programs(python, calltrail):
    if run(python, "-c", "import sys; sys.monitoring").status:
        pytest.skip("sys.monitoring came with 3.12")
    trace = calltrail.record_unchanged(python, script(WORK + """
    from sys import monitoring
    for tool in range(6):
        print([monitoring.get_tool(each) for each in range(6)], monitoring.get_events(tool))
        monitoring.use_tool_id(tool, "mine"), work(), monitoring.free_tool_id(tool)
    for tool in range(6): monitoring.use_tool_id(tool, "mine")
    work()
    """))
    assert trace.counts("work") == [6]
    assert "every tool id" in trace.result.notices
