"""-A, -R and their specs, on programs without debug information."""

import os

import re

import pytest

from support.compiler import CPU, Compiler
from support.output import mentions
from support.values import calls_of

KINDS = r"""
    #include "hazard.h"
    struct point { int x, y; };
    struct mixed { long id; double weight; };
    struct box { long side[5]; };
    int tally[4];
    KEEP long words(long a, long b, long c, long d, long e, long f, long g, long h)
    {
        return a + b + c + d + e + f + g + h;
    }
    KEEP const char *text(const char *s, const char *t) { leaf(0); return s ? s : t; }
    KEEP double reals(float a, double b, int n) { return a * b + n; }
    KEEP float narrow(double a) { return a * 1001; }
    KEEP long double wide(long double v) { return v / 2; }
    KEEP void *pointers(void *p, void *q, void *r) { leaf(0); return p; }
    KEEP struct point structs(struct point p, struct mixed m, struct box b) { leaf(0); return p; }
    int main(void)
    {
        words(-300, 100000, 100001, 0644, 'q', 0, 7, -8);
        text("say \"hi\"\n", 0);
        reals(1.5, -0.25, 3);
        narrow(0.5);
        wide(5);
        pointers(tally, leaf, 0);
        structs((struct point){ 1, 2 }, (struct mixed){ 7, 0.5 }, (struct box){ { 2, 3 } });
        return 0;
    }
"""
BY_PLACE = {
    "x86_64": {
        "-A words@arg1%RSI,arg2%r8,arg3%stack+2,arg4%stack1": "words(100000, 113, -8, 7)",
        "-A reals@fparg1/64%xmm1": "reals(-0.250000)",
        "-A wide@fparg1/80%stack+1 -R wide@retval/f80": "wide(5.000000) = 2.500000",
        "-A structs@arg1/t8:point,arg2/t16:mixed%RSI+XMM0,arg3/t40%stack+1"
        " -R structs@retval/t8:point": "structs(point{...}, mixed{...}, {...}) = point{...}",
    },
    "aarch64": {
        "-A words@arg1%X1,arg2%x4,arg3%x7,arg4%w6": "words(100000, 113, -8, 7)",
        "-A reals@fparg1/64%d1": "reals(-0.250000)",
        "-A wide@fparg1/80%q0 -R wide@retval/f80": "wide(5.000000) = 2.500000",
        "-A structs@arg1/t8:point,arg2/t16:mixed%X1+X2 -R structs@retval/t8:point":
            "structs(point{...}, mixed{...}) = point{...}",
    },
}
FOREIGN_REGISTER = {"x86_64": "x0", "aarch64": "rdi"}[CPU]
AS_IN_UFTRACE = {
    "-A words@arg1,arg2,arg3,arg7,arg8 -R words@retval":
        "words(-300, 100000, 0x186a1, 7, -8) = 0x30e29",
    "-A words@arg1/i,arg2/u,arg3/u,arg4/x,arg5/c,arg6/x -R words@retval/i32":
        "words(-300, 100000, 0x186a1, 0x1a4, 'q', 0) = 200233",
    "-A words@arg1/i16,arg2/u8,arg3/x16,arg8/i8": "words(-300, 160, 0x86a1, -8)",
    "-A words@arg3/i -A words@arg1,arg3/x": "words(0x186a1, -300)",
    "-A words@arg2/x -A ^wor@arg2/i,arg1": "words(0x186a0, -300)",
    "-A text@arg1/s,arg2/s -R text@retval/s": r'text("say "hi"\n", "NULL") = "say "hi"\n"',
    "-A reals@fparg1/32,fparg2,arg1/i32": "reals(1.500000, -0.250000, 3)",
    "-R narrow@retval/f32": "narrow() = 500.500000",
    "-A pointers@arg1/p,arg2/p,arg3/p -R pointers@retval/p": "pointers(&tally, &leaf, 0) = &tally",
    **BY_PLACE[CPU],
}
BEYOND_UFTRACE = {
    "-R reals@retval/f": "reals() = 2.625000",
    "-T words@arg2,retval/i": "words(100000) = 200233",
    "-A words@arg4/o": "words(0644)",
    "-A words@arg4/t0:empty": "words(empty{})",
    "-A words@arg7/e:mmap_prot": "words(PROT_EXEC|PROT_WRITE|PROT_READ)",
    "-A wide@fparg1/80": "wide(5.000000)",
    "-A words@arg2/s,arg1/S": "words(<0x186a0>, <0xfffffffffffffed4>)",
    "-A words@prog,arg1 -A words@libc,arg2": "words(-300)",
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("kinds"), "ubuntu")(KINDS)


@pytest.mark.parametrize("options, shown", {**AS_IN_UFTRACE, **BEYOND_UFTRACE}.items())
def test_a_spec_shows_its_value(kinds, calltrail, options, shown):
    trace = calltrail.record(*options.split(), kinds)
    assert calls_of(trace, shown.split("(")[0]) == [shown]


def test_an_empty_x87_stack_is_no_long_double(kinds, calltrail):
    assert calls_of(calltrail.record("-R", "reals@retval/f80", kinds), "reals") == ["reals() = ?"]


def test_uftrace_shows_the_same(tmp_path, uftrace):
    program = Compiler(tmp_path)(KINDS, "-pg")
    for options, shown in AS_IN_UFTRACE.items():
        trace = uftrace.record("--no-event", *options.split(), program)
        assert calls_of(trace, shown.split("(")[0]) == [shown]


SHOW = """
    #include "hazard.h"
    #include <sys/mman.h>
    KEEP void show(const char *text) { leaf(0); NO_TAIL_CALL(); }
"""


@pytest.mark.parametrize("size, kept", [(None, 256), ("10", 10), ("4K", 4096), ("1M", 57344)])
def test_a_long_string_is_cut_and_marked(cc, calltrail, size, kept):
    program = cc(SHOW + f"""
        char text[{kept} + 2];
        int main(void)
        {{
            show(memset(text, 'x', {kept}));
            show(memset(text, 'y', {kept} + 1));
        }}
    """)
    trace = calltrail.record("-A", "show@arg1/s", *(["--string-size", size] if size else []),
                             program)
    assert calls_of(trace, "show") == [f'show("{"x" * kept}")', f'show("{"y" * kept}...")']
    assert mentions(trace.result.stderr, "string-size") == (size == "1M")


def test_control_characters_are_escaped(cc, calltrail):
    program = cc(SHOW + r'int main(void) { show("\033[2J\t\r\377é"); }')
    assert calls_of(calltrail.record("-A", "show@arg1/s", program), "show") == [
        r'show("\x1b[2J\t\r\xffé")']


@pytest.mark.parametrize("start", ["", "join_thread(start_thread(idle, 0));"],
                         ids=["one thread", "threads"])
def test_wild_pointers_are_unreadable_and_leave_errno_alone(cc, calltrail, start):
    program = cc(SHOW + r"""
        void *idle(void *nothing) { return nothing; }
        int main(void)
        {
            char *page = mmap((void *)0x10000000, 8192, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            int empty = memfd_create("empty", 0);

            START
            memcpy(page + 4093, "end", 3);
            mprotect(page + 4096, 4096, PROT_NONE);
            mmap(page + 8192, 4096, PROT_READ, MAP_SHARED | MAP_FIXED, empty, 0);
            errno = 1234;
            show((char *)1), show((char *)-1), show(page + 4096), show(page + 8192);
            show(page + 4093);
            printf("%d\n", errno);
        }
    """.replace("START", start), "-pthread")
    trace = calltrail.record_unchanged(program, options="-A show@arg1/s")
    assert calls_of(trace, "show") == [
        "show(<0x1>)", "show(<0xffffffffffffffff>)", "show(<0x10001000>)", "show(<0x10002000>)",
        'show("end...")']


@pytest.mark.parametrize("start, verdict", [
    ("", "SECCOMP_RET_KILL_PROCESS"),
    ("join_thread(start_thread(idle, 0));", "SECCOMP_RET_ERRNO | EPERM"),
], ids=["killed", "refused"])
def test_strings_are_read_where_process_vm_readv_is_forbidden(cc, calltrail, start, verdict):
    program = cc(SHOW + f"""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        void *idle(void *nothing) {{ return nothing; }}
        int main(void)
        {{
            struct sock_filter rules[] = {{
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, {verdict}),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            }};
            {start}
            CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
            CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){{ 4, rules }}));
            show("inside"), show((char *)0x10000);
        }}
    """, "-pthread")
    trace = calltrail.record("-A", "show@arg1/s", program)
    assert calls_of(trace, "show") == ['show("inside")', "show(<0x10000>)"]


def test_values_are_captured_in_handlers_small_threads_and_children(cc, calltrail):
    program = cc(SHOW + """
        void handler(int number) { show("handler"); }
        void *thread(void *unused) { show("thread"); return 0; }
        int main(void)
        {
            pthread_attr_t small;
            pthread_t id;

            signal(SIGUSR1, handler);
            raise(SIGUSR1);
            pthread_attr_init(&small);
            CHECK(!pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
            CHECK(!pthread_create(&id, &small, thread, 0));
            join_thread(id);

            char *own = strdup("parent");

            if (!fork())
                show(strcpy(own, "child")), exit(0);
            wait(0);
        }
    """, "-pthread")
    replay = calltrail.record("-A", "show@arg1/s", program).view("replay")
    assert all(f'show("{name}")' in replay for name in ("handler", "thread", "child"))


def test_capturing_changes_no_floating_point_state(cc, calltrail):
    program = cc(r"""
        #include "hazard.h"
        #include <fenv.h>
        KEEP double half(double x) { return x / 2; }
        KEEP long double third(long double x) { return x * 3; }
        int main(void)
        {
            long double sum = 0;

            for (int i = 0; i < 20; i++)
                sum += half(i) + third(i);
            printf("%Lf %d\n", sum, fetestexcept(FE_ALL_EXCEPT));
        }
    """, "-lm")
    trace = calltrail.record_unchanged(program, options="-A .@fparg1,fparg8 -R .@retval/f80")
    assert [float(re.search(r"\((.*?),", call)[1]) for call in calls_of(trace, "half")] == [
        *range(20)]
    assert [float(call.rpartition("= ")[2]) for call in calls_of(trace, "third")] == [
        *range(0, 60, 3)]


def test_a_tail_called_function_has_its_own_result(tmp_path, calltrail):
    program = Compiler(tmp_path, "ubuntu")("""
        #include "hazard.h"
        KEEP int inner(int x) { return x * 1001; }
        KEEP int outer(int x) { return inner(x + 1); }
        int main(void) { return outer(1) != 2002; }
    """)
    trace = calltrail.record("-A", "er$@arg1/i32", "-R", "er$@retval/i32", program)
    assert calls_of(trace, "outer", "inner") == ["outer(1) = 2002", "inner(2) = 2002"]


LIBC_USER = r"""
    #include "hazard.h"
    #include <math.h>
    #include <sys/mman.h>
    #include <sys/stat.h>
    static long own_alarm(long x) __asm__("alarm");
    static long own_alarm(long x) { return leaf(x) + 1; }
    long (*volatile sleep_)(long) = own_alarm;
    int main(int argc, char **argv)
    {
        close(open("/dev/null", O_WRONLY | O_APPEND));
        munmap(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), 4096);
        mkdir("made", 0750);
        signal(SIGUSR1, SIG_IGN);
        getenv("NO_SUCH_VARIABLE");
        sleep_(argc);
        return strtol("-200000", 0, 10) + pow(argc + 1, 3) > 0;
    }
"""


def test_common_libc_functions_need_no_specs(cc, calltrail):
    trace = calltrail.record("-a", cc(LIBC_USER, "-fno-builtin", "-lm"))
    assert {
        'open("/dev/null", O_APPEND|O_WRONLY) = 3', "close(3) = 0", 'mkdir("made", 0750) = 0',
        "mmap(0, 4096, PROT_WRITE|PROT_READ, MAP_ANON|MAP_PRIVATE, -1, 0) = ADDR",
        "signal(SIGUSR1, 0x1) = 0", 'getenv("NO_SUCH_VARIABLE") = "NULL"',
        'strtol("-200000", 0, 10) = -200000', "pow(2.000000, 3.000000) = 8.000000",
        "alarm()",  # the program's own
    } <= set(calls_of(trace))
    assert trace.info()["auto-args"] == "true"


def test_a_spec_replaces_the_automatic_values_at_its_own_end(cc, calltrail):
    program = cc(LIBC_USER, "-fno-builtin", "-lm")
    trace = calltrail.record("-a", "-A", "mkdir@arg2/x32", "-R", "close@retval/c", program)
    assert calls_of(trace, "close", "mkdir") == [r"close(3) = '\0'", "mkdir(0x1e8) = 0"]
    assert mentions(trace.view("info"), "mkdir@arg2/x32", "close@retval/c")

    os.rmdir("made")
    trace = calltrail.record("-A", "close", "-R", "signal", "-T", "mkdir@auto-args", program)
    assert calls_of(trace, "close", "mkdir", "signal") == [
        "close(3)", 'mkdir("made", 0750) = 0', "signal() = 0"]


@pytest.mark.parametrize("options, kept", [
    ("-F step@if:arg1/i32<0", ["step()"] * 2),
    ("-F step@if:arg2==4 -A step@arg1/i32", ["step(0)"]),
    ("-N step@if:arg1>=-1 -A step@arg1/i32", ["step(-2)"]),
])
def test_a_condition_reads_its_argument_while_recording(cc, calltrail, options, kept):
    program = cc("""
        #include "hazard.h"
        KEEP void step(int x, long y) { leaf(x); NO_TAIL_CALL(); }
        int main(void) { for (int i = -2; i < 3; i++) step(i, i + 4); }
    """)
    assert calls_of(calltrail.record(*options.split(), program), "step") == kept


@pytest.mark.parametrize("options, words", [
    ("-A wrods@arg1", ["-A wrods@arg1 matches no function", "did you mean words"]),
    ("-R words", ["-R words", "-g", "words@retval"]),
    ("-A words@arg1/e:colour", ["no enum", "colour"]),
])
def test_an_item_that_captures_nothing_gets_a_notice(kinds, calltrail, options, words):
    assert mentions(calltrail.record(*options.split(), kinds).result.stderr, *words)


@pytest.mark.parametrize("options, words", [
    ("-A words@arg1/q", ["-A", "format", r"\^"]),
    ("-A words@retval", ["use -R"]),
    (f"-A words@arg1%{FOREIGN_REGISTER}", [f"{FOREIGN_REGISTER} is no register", r"\^"]),
    ("-W memory", ["cpu or var:NAME"]),
    ("--string-size many", ["string-size"]),
])
def test_a_mistake_is_refused_before_the_program_runs(kinds, calltrail, options, words):
    trace = calltrail.record(*options.split(), kinds, status=1)
    assert mentions(trace.result.stderr, *words)
    assert not trace.path.exists()


ROUNDS = 30_000
HOT = f"""
    #include "hazard.h"
    KEEP long inner(long x, short y) {{ return x * 1001 + y; }}
    KEEP long outer(int i) {{ return inner(-i * 1000003L, (short)i); }}
    KEEP void rare(int i) {{ outer(i); NO_TAIL_CALL(); }}
    int main(void)
    {{
        for (int i = 0; i < {ROUNDS}; i++)
            i % 100 ? (void)outer(i) : rare(i);
    }}
"""


@pytest.mark.parametrize("selection, step", [("-P .", 1), ("-D 9", 1), ("-F rare", 100)])
def test_every_value_of_a_hot_function_is_right(cc, calltrail, selection, step):
    trace = calltrail.record("-A", "outer@arg1/i32", "-A", "inner@arg1/i64,arg2/i16",
                             "-R", "er$@retval/i64", *selection.split(), cc(HOT))
    expected = []
    for i in range(0, ROUNDS, step):
        result = -i * 1000003 * 1001 + i
        expected += [f"outer({i}) = {result}", f"inner({-i * 1000003}, {i}) = {result}"]
    assert calls_of(trace, "outer", "inner") == expected
