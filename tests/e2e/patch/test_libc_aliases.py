"""A name such as strtol also means the symbol to which glibc's headers turn its calls."""

import re

import pytest

from support.output import parse_replay

# The symbols are spelt out, since each glibc's headers choose others.
ALIASES = r"""
    long __isoc23_strtol(const char *, char **, int);
    int __isoc99_sscanf(const char *, const char *, ...), open64(const char *, int, ...);
    int __open64_2(const char *, int), __xstat64(int, const char *, void *), base64(int);
    int __printf_chk(int, const char *, ...);
    int __snprintf_chk(char *, unsigned long, int, unsigned long, const char *, ...);
    #ifdef LIBRARY
    long __isoc23_strtol(const char *text, char **end, int base) { return 42; }
    int __xstat64(int version, const char *path, void *status) { return 0; }
    int base64(int x) { return x; }
    #else
    int main(void)
    {
        char text[8];
        int number;

        __isoc23_strtol("42", 0, 10);
        __isoc99_sscanf("7", "%d", &number);
        open64("/first", 0);
        __open64_2("/second", 0);
        __xstat64(1, "/third", 0);
        base64(0);
        __printf_chk(1, "%d\n", 5);
        __printf_chk(1, "%d\n", 6);
        __snprintf_chk(text, 4, 1, 8, "%x", 9);
    }
    #endif
"""


@pytest.fixture
def program(plain_cc):
    return plain_cc(ALIASES, "-fno-builtin", plain_cc.library(ALIASES, name="libnewer.so"))


def calls_in_main(trace, *options):
    return [call.text for call in parse_replay(trace.view("replay", *options))
            if call.text != "main"]


@pytest.mark.parametrize("pattern, found", [
    ("strtol", ["__isoc23_strtol"]), ("sscanf", ["__isoc99_sscanf"]),
    ("open", ["open64", "__open64_2"]), ("open64", ["open64"]), ("stat", ["__xstat64"]),
    ("^s.*f$", ["__isoc99_sscanf", "__snprintf_chk"]), ("printf", ["__printf_chk"] * 2),
])
def test_a_filter_finds_them_when_recording_and_afterwards(program, calltrail, pattern, found):
    assert calls_in_main(calltrail.record(program), "-F", pattern) == found
    assert calls_in_main(calltrail.record("-F", pattern, program)) == found


def test_unpatching_a_function_spares_its_alias(program, calltrail):
    trace = calltrail.record("-U", "strtol", "-U", "open", "-U", "base", program)
    assert trace.counts("__isoc23_strtol", "open64", "__open64_2", "base64") == [0, 0, 0, 1]
    assert re.findall(r"-U (\w+) matches no function", trace.result.notices) == ["base"]


def test_automatic_arguments_are_those_of_the_function(program, calltrail):
    shown = "\n".join(calls_in_main(calltrail.record("-a", program)))
    for call in [r'__isoc23_strtol\("42", 0, 10\) = 42', r'__isoc99_sscanf\("7", "%d"\) = 1',
                 r'__open64_2\("/second", O_RDONLY\) = -1', r'__xstat64\(1, "/third", 0\) = 0',
                 r'__snprintf_chk\(0x\w+, 4, 1, 8, "%x"\) = 1']:
        assert re.search(call, shown), shown


def test_arguments_are_numbered_as_in_the_function_that_was_named(program, calltrail):
    trace = calltrail.record("-A", "printf@arg2/i32", "-A", "snprintf@arg2/i32,arg3/s",
                             "-A", "stat@arg1/s", "-A", "__open64_2@arg1/s", program)
    assert [call for call in calls_in_main(trace) if "(" in call] == [
        '__open64_2("/second")', '__xstat64("/third")', "__printf_chk(5)", "__printf_chk(6)",
        '__snprintf_chk(4, "%x")']
    chosen = calltrail.record("-A", "printf@arg2/i32", "-F", "printf@if:arg2==6", program)
    assert calls_in_main(chosen) == ["__printf_chk(6)"]
