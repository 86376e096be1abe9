"""The keys that lead to a cause: why, locks, the waker, and the processes and crashes in Info."""

from support.contention import WAITS


def test_why_explains_the_selected_function_and_leads_to_its_slowest_call(tui, shop):
    terminal = tui(shop, "--report")
    terminal.type("/serve")
    terminal.press("Enter y")
    terminal.wait_for(r"serve.*: 2 calls")
    terminal.wait_for(r"lookup > compare")
    terminal.press("Enter")
    terminal.expect_selection(r"serve\(2\)")


def test_a_wait_leads_to_the_call_that_ended_it(tui, plain_cc, calltrail):
    terminal = tui(calltrail.record("--locks", plain_cc(WAITS, "-g")), size=(120, 30))
    terminal.type("/pthread_cond_wait")
    terminal.press("Enter")
    terminal.expect_selection("pthread_cond_wait")
    terminal.press("w")
    terminal.expect_selection("pthread_cond_signal")
    terminal.wait_for("for condition has_work")
    terminal.press("L")
    terminal.wait_for(r"mutex table_lock")


def test_the_keys_say_what_a_recording_lacks(tui, shop):
    terminal = tui(shop)
    terminal.press("w")
    terminal.wait_for("does not say who woke")
    terminal.wait_for("Enter fold")
    terminal.press("L")
    terminal.wait_for("has no locks")


def test_a_process_has_its_command_line_and_its_crash(tui, plain_cc, calltrail):
    trace = calltrail.record(plain_cc("int main(void) { return *(volatile int *)8; }"), "word",
                             status=139)
    terminal = tui(trace, size=(250, 40))
    terminal.wait_for(r"SIGSEGV.*prog word")
    terminal.press("I End")
    terminal.wait_for("fault address: 0x8")
    assert "prog word" not in tui(trace, "--no-args", size=(250, 40)).screen()
