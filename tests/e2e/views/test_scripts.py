"""Scripts in Lua and Python, on a recording and while recording."""

import textwrap
from pathlib import Path

import pytest

from support.process import run
from support.shop import SHOP, lines, words
from support.staged import stage
from support.tracer import ROOT, Recording

# Each prints all that it is given, in one form.
TELLERS = {
    "py": """
        def show(value):
            if isinstance(value, tuple):
                return "(" + " ".join(map(show, value)) + ")"
            return str(value).lower() if isinstance(value, bool) else str(value)

        def teller(hook):
            return lambda ctx={}: print(hook, *(
                f"{key}={show(ctx[key])}" for key in sorted(ctx) if key in KEYS.split()))

        uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event, uftrace_end = map(
            teller, ["begin", "entry", "exit", "event", "end"])
    """,
    "lua": """
        local function show(value)
            if type(value) ~= "table" then return tostring(value) end
            local parts = {}
            for i, part in ipairs(value) do parts[i] = show(part) end
            return "(" .. table.concat(parts, " ") .. ")"
        end

        for _, hook in ipairs({ "begin", "entry", "exit", "event", "end" }) do
            _G["uftrace_" .. hook] = function(ctx)
                local parts = {}
                for key in KEYS:gmatch("%S+") do
                    if ctx and ctx[key] ~= nil then
                        parts[#parts + 1] = key .. "=" .. show(ctx[key])
                    end
                end
                table.sort(parts)
                print(table.concat({ hook, unpack(parts) }, " "))
            end
        end
    """,
}
COMMENT = {"py": "#", "lua": "--"}
FAILING = {"py": "def calltrail_exit(ctx):\n    print('seen')\n    ctx['nothing']\n",
           "lua": "function calltrail_exit(ctx)\n print('seen')\n return ctx.nothing.more\nend\n"}
CHAIN = """
    #include "hazard.h"
    KEEP void b(void) { NO_TAIL_CALL(); }
    KEEP void a(void) { b(); NO_TAIL_CALL(); }
    int main(void) { a(); }
"""
KINDS = r"""
    #include "hazard.h"
    struct point { int x, y; };
    enum suit { CLUBS, SPADES = 7 };
    KEEP const char *mix(int n, char c, double real, enum suit suit, struct point point, void *at) {
        return "text\xff";
    }
    int main(void) { mix(-3, 'q', 1.5, SPADES, (struct point){ 1, 2 }, (void *)-16L); }
"""
HOUSEWORK = r"""
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    pthread_mutex_t busy, idle;
    void forget(void) { for (int i = 0; i < 3; i++) malloc(100); realloc(calloc(4, 5), 64); }
    void tidy(void) { free(realloc(malloc(8), 4096)); }
    void *wait_in_line(void *unused) { pthread_mutex_lock(&busy); return unused; }
    void copy(void) {
        char data[64] = "";
        int fd = open("notes", O_RDWR | O_CREAT, 0600);
        write(fd, data, 50), pread(fd, data, 64, 20), close(fd);
        FILE *file = fopen("log", "w");
        fwrite(data, 4, 3, file), fclose(file);
    }
    int main(void) {
        pthread_t thread;
        forget(), tidy(), copy();
        pthread_mutex_lock(&idle), pthread_mutex_lock(&busy);
        pthread_create(&thread, 0, wait_in_line, 0);
        while (busy.__data.__lock != 2) usleep(100);
        usleep(20000);
        pthread_mutex_unlock(&busy);
        pthread_join(thread, 0);
    }
"""


@pytest.fixture(params=TELLERS)
def language(request):
    return request.param


def write(language, text):
    Path(f"script.{language}").write_text(text)
    return f"./script.{language}"


def teller(language, keys, first_line=""):
    return write(language, f"{first_line}\nKEYS = '{keys}'\n" + textwrap.dedent(TELLERS[language]))


def test_a_recording_that_goes_to_another_host_is_not_mistaken_for_the_last(plain_cc, calltrail):
    Path("empty.lua").touch()
    result = calltrail("script", "-S", "empty.lua", "--record", "--host", "127.0.0.1",
                       plain_cc("int main(void) { return 7; }"))
    assert result.status == 1 and "--host goes with" in result.stderr


def test_a_script_gets_each_step_in_time_order(language):
    script = teller(language, "record cmds tid depth timestamp address name args retval")
    printed = stage(SHOP).view("script", "-S", script, "-r", "~5500ns", "one", "-two")
    assert lines(printed) == lines("""
        begin cmds=(one -two) record=false
        entry address=4096 depth=0 name=main tid=100 timestamp=1000000000
        entry address=4352 depth=0 name=count tid=101 timestamp=1000000000
        entry address=4160 args=(menu) depth=1 name=open tid=100 timestamp=1000001000
        exit address=4160 depth=1 name=open retval=3 tid=100 timestamp=1000005000
        entry address=4224 depth=1 name=serve tid=100 timestamp=1000005000
        end
    """)


def test_a_list_of_functions_limits_calls_but_not_events(language):
    patterns = {"py": '["^c.*t$", "open"]', "lua": '{ "^c.*t$", "open" }'}[language]
    script = teller(language, "name", f"UFTRACE_FUNCS = {patterns}")
    assert lines(stage(SHOP).view("script", "-S", script))[1:-1] == [
        "entry name=count", "entry name=open", "exit name=open", "exit name=count",
        "event name=bell", "event name=bell"]


def test_a_script_prints_what_it_prints_under_uftrace(uftrace, plain_cc, language):
    path = uftrace.record("--no-event", "-a", "-T", "mix@read=page-fault",
                          plain_cc(KINDS.replace(r"\xff", ""), "-pg", "-g")).path
    script = teller(language, "record cmds tid depth timestamp duration address name args retval")
    ours, theirs = (Recording(path, *tool).view("script", "-S", script, "word").replace("=+", "=")
                    for tool in ([], ["uftrace"]))
    assert ours == theirs and "(4294967293 q 1.5 7 struct: point{} " in ours


def test_values_come_as_numbers_and_strings(calltrail, plain_cc, language):
    script = teller(language, "args retval", f"{COMMENT[language]} uftrace-option: -a -F mix -P .")
    printed = calltrail.record("-S", script, plain_cc(KINDS, "-g")).result.stdout
    pointer = {"py": 2**64 - 16, "lua": -16}[language]
    assert lines(printed) == [
        "begin", f"entry args=(-3 q 1.5 7 struct: point{{}} {pointer})",
        r"exit retval=text\xff", "end"]


def test_recording_tells_a_script_what_the_recording_tells_it_later(calltrail, cc, language):
    script = teller(language, "record tid depth timestamp duration address name")
    trace = calltrail.record("--no-event", "-P", ".", "-S", script, cc(CHAIN))
    later = trace.view("script", "-S", script)
    assert trace.result.stdout == later.replace("record=false", "record=true")
    assert "name=b" in later


def test_live_and_script_can_record_too(calltrail, plain_cc, language):
    options = ["--no-event", "-P", ".", "-F", "b", "-S", teller(language, "record name")]
    program = plain_cc(CHAIN)
    steps = "entry name=b\nexit name=b\nend\n"
    assert calltrail("live", "-f", "none", *options, program).stdout == (
        f"begin record=true\n{steps}b();\n")
    assert calltrail("script", "--record", *options, program).stdout == (
        f"begin record=false\n{steps}")


def test_an_error_names_its_line_and_ends_the_script(calltrail, language):
    result = calltrail("script", "-d", stage(SHOP).path, "-S", write(language, FAILING[language]))
    assert (result.status, result.stdout) == (1, "seen\n")
    assert {"py": 'script.py", line 3', "lua": "script.lua:3:"}[language] in result.stderr
    assert "driver" not in result.stderr and "<calltrail>" not in result.stderr


def test_an_error_while_recording_spares_the_program_and_the_recording(
        calltrail, plain_cc, language):
    trace = calltrail.record("-P", ".", "-S", write(language, FAILING[language]), plain_cc(CHAIN),
                             status=1)
    assert trace.is_whole() and trace.counts("main", "a", "b") == [1, 1, 1]
    assert f"script.{language}" in trace.result.stderr


def test_a_script_that_cannot_be_loaded_keeps_the_program_from_running(calltrail, language):
    result = calltrail("record", "-S", write(language, "\n\nwhat ("), "touch", "ran")
    assert result.status == 1 and f"script.{language}" in result.stderr and "3" in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("status", [0, 3])
def test_a_script_may_exit(calltrail, plain_cc, language, status):
    text = {"py": f"import sys\ndef uftrace_entry(ctx): print('once'); sys.exit({status})",
            "lua": f"function uftrace_entry(ctx) print('once') os.exit({status}) end"}[language]
    trace = calltrail.record("-P", ".", "-S", write(language, text), plain_cc(CHAIN),
                             status=min(status, 1))
    assert trace.result.stdout == "once\n" and trace.is_whole()


def test_the_program_inherits_nothing_of_a_script(calltrail):
    script = write("py", "import os\nos.environ['LEAK'] = 'yes'\nos.chdir('/')")
    printed = calltrail.record("-S", script, "sh", "-c", "echo $LEAK; pwd").result.stdout
    assert printed == f"\n{Path.cwd()}\n"


@pytest.mark.parametrize("name, text, message", [
    ("absent.lua", None, "cannot read absent.lua"),
    ("script.rb", "", "ends in .lua or .py"),
    ("script.py", "UFTRACE_FUNCS = 'main'", "list of strings"),
    ("script.lua", "UFTRACE_FUNCS = { '(' }", "UFTRACE_FUNCS"),
    ("script.lua", "-- calltrail-option: --nonsense", "the options in script.lua"),
    ("script.lua", "-- calltrail-option: -S script.lua", "a script already"),
])
def test_a_mistake_is_named(calltrail, name, text, message):
    if text is not None:
        Path(name).write_text(text)
    result = calltrail("script", "-d", stage(SHOP).path, "-S", name)
    assert result.status == 1 and message in result.stderr


def test_libpython_is_needed_for_python_only(calltrail):
    # As ldd does, which cannot read another CPU's program.
    loaded = run(calltrail.tool, env={"LD_TRACE_LOADED_OBJECTS": 1}).checked().stdout
    assert "libc.so" in loaded and "python" not in loaded
    result = calltrail("script", "-d", stage(SHOP).path, "-S", write("py", ""),
                       env={"CALLTRAIL_LIBPYTHON": "/nowhere"})
    assert result.status == 1 and "needs libpython" in result.stderr


@pytest.fixture
def shipped(calltrail, plain_cc):
    def rows(name):
        program = plain_cc(HOUSEWORK, "-w", "-fno-builtin")
        return words(calltrail.record("-P", ".", "-S", ROOT / "scripts" / name, program)
                     .result.stdout)[1:]
    return rows


def test_the_shipped_script_finds_leaks(shipped):
    assert shipped("leaks.lua") == words("300 3 forget > malloc\n64 1 forget > realloc")


def test_the_shipped_script_finds_the_wait_for_a_lock(shipped):
    worst, *others = shipped("locks.lua")
    assert float(worst[0]) >= 20 and worst[-1] == "wait_in_line"
    assert sorted(row[3] == worst[3] for row in others) == [False, True]


def test_the_shipped_script_counts_bytes_by_file(shipped):
    assert shipped("file_io.py") == words("30 50 notes\n0 12 log")
