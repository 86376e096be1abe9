"""The options of diagnostics, and those that add or drop one detail of a replay."""

from pathlib import Path

from support.programs import CHAIN


def test_debug_domain_limits_the_diagnostics(plain_cc, calltrail):
    program = plain_cc(CHAIN)
    assert "plan: " in calltrail.record("-v", "--debug-domain", "plan", program).result.stderr
    assert "plan: " not in calltrail.record("-v", "--debug-domain", "other", program).result.stderr


def test_logfile_takes_the_diagnostics_off_stderr(plain_cc, calltrail):
    result = calltrail.record("-v", "--logfile", "log", plain_cc(CHAIN)).result
    assert "plan: " in Path("log").read_text()
    assert "plan: " not in result.stderr


def test_libname_says_where_a_library_call_leads(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(CHAIN))
    assert "puts@libc" in trace.view("replay", "--libname")
    assert "puts@" not in trace.view("replay")


def test_no_callsite_hides_the_call_site(plain_cc, calltrail):
    trace = calltrail.record("-T", "b@callsite", plain_cc(CHAIN))
    assert "from " in trace.view("replay")
    assert "from " not in trace.view("replay", "--no-callsite")


def test_event_full_shows_events_outside_any_function(plain_cc, calltrail):
    trace = calltrail.record("--no-libcall", "-P", "leaf", "-W", "var:stage", plain_cc("""
        #include "hazard.h"
        volatile int stage;
        int main(void) { for (; stage < 3; stage++) leaf(usleep(20000)); }
    """))
    assert trace.view("replay", "--event-full").count("/*") > trace.view("replay").count("/*")
