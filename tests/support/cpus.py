"""Which tests do not apply to aarch64, or to qemu-user, and why. Patterns match test ids."""

from __future__ import annotations

import platform
import re

from .compiler import CPU

IS_EMULATED = CPU != platform.machine()

NOT_ON_AARCH64 = {
    "only x86-64's compilers have this option": r"-mfentry|nop-mcount|-mcmodel=large|through_retp",
    "clang 14 leaves a parameter out of its DWARF": r"test_cxx_values.clang -O0",
    "uftrace shows negative numbers as addresses on this CPU": r"test_uftrace_shows_the_same$",
    "Debian 12's rustc for aarch64 lacks black_box": r"test_rust_values",
    "libunwind loses a varying number of stacks on this CPU, untraced too":
        r"profiler_signal_unwinds.c-libunwind",
    "libunwind 1.6 stops at a signed return address, untraced too": r"test_unw_backtrace.*ubuntu",
    "only x86-64 has CET": r"marks_of_cet",
    "only x86-64 has an x87 stack": r"test_an_empty_x87_stack",
    "this CPU's patch is a single jump": r"through_an_island",
    "this CPU's instructions never span two pages": r"spans_two_pages",
    "only x86-64 can forbid reading the clock": r"PR_SET_TSC",
    "start-up code has unwind tables on this CPU, so two builds have functions in common":
        r"test_builds_with_nothing_in_common",
    "this CPU has one kind of PLT section": r"test_each_kind_of_plt_section",
}

# These get the mark "system", and "make test-aarch64-attach" runs them on a whole machine.
NOT_UNDER_QEMU_USER = {
    "qemu-user has no ptrace": [
        "test_attach.py", "test_attach_safety.py", "test_blocked_calls.py", "patched_from_outside",
        "test_killed_recorder.py", "test_stopped_recorder.py", "test_a_debugger",
        "an_attached_process", "at_the_attach", "outlive_the_recording",
        "test_attach_libcs.py", "test_unwinders.py.*static",
        "test_attach_families.py", r"test_libcs.py.*-(static|stripped)",
        "test_static_and_musl.py", "test_overhead.py", r"c11_are_seen\[static",
        r"test_hazard_in_mode.*overhead",
        "test_hooks_that_are_skipped", r"next_call_on\[(.*--trace=off-changes|.*changes1[01])"],
    "qemu-user has no perf_event_open": [
        "test_samples.py", "test_scheduling.py", "test_kernel_events.py", "test_samples_tell",
        "test_only_samples.py", "time_namespace", "test_python_samples.py",
        "test_the_scheduler_tells"],
    "qemu-user has signal handlers of its own, and ends a crashed program itself": [
        "test_crashes.py", "and_its_crash"],
    "qemu-user has no seccomp": [
        "process_vm_readv_is_forbidden", "sandboxed_by_seccomp", "test_a_refused_system_call",
        "test_sandboxes.py"],
    "qemu-user keeps limits on memory to itself": ["test_memory_limits.py"],
    "sanitizers take minutes to start under qemu-user": ["test_sanitizers.py"],
    "qemu-user can hang, untraced too, if a thread ends during a fork": [
        "fork_while_threads_run", "test_hiding_gives_the_calls", "test_retraction_spares",
        "test_the_wanderer", "test_counts_are_those_of_a_full", "test_cull_keeps_the_counts"],
    "qemu-user takes most of a minute for so many": ["short_lived_threads"],
    "qemu-user shares memory only between threads": ["clone_shared_memory"],
    "qemu-user has a thread of its own, so it cannot enter a user namespace": [
        "test_a_program_in_new_namespaces"],
    "qemu-user dies if a system call reads past the end of a mapped file": ["test_wild_pointers"],
    "other processes see the memory map of qemu-user itself": [
        "test_a_process_is_named_even", "test_slower_names_the_real_callers"],
    "other processes see the command line of qemu-user itself": [
        "test_each_process_has_its_command"],
    "under qemu-user a call's cost varies too much": [
        "a_caller_of_a_tiny_helper", "test_what_is_hot_and_tiny"],
    "qemu-user takes another process's SIGABRT for its own": [r"restores_the_terminal\[6"],
    "the namespace that starts aarch64 programs has one user": [
        "another_user", "cannot_read_libmcount", "test_an_unprivileged_user", "test_under_sudo",
        r"confines_itself.*setuid"],
    "the host's musl-gcc builds for the host's CPU only": ["musl"],
    "the host's rustc has no library for aarch64": ["test_rust_"],
}


def needs_a_system(test_id: str) -> str | None:
    """Why qemu-user cannot run a test, if it cannot."""
    return next((why for why, patterns in NOT_UNDER_QEMU_USER.items()
                 if re.search("|".join(patterns), test_id)), None)


def reason_to_skip(test_id: str) -> str | None:
    for why, pattern in NOT_ON_AARCH64.items():
        if CPU == "aarch64" and re.search(pattern, test_id):
            return why
    return needs_a_system(test_id) if IS_EMULATED else None
