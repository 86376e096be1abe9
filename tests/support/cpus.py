"""Which tests do not apply to aarch64, or to qemu-user, and why. Patterns match test ids."""

import platform
import re

from .compiler import CPU

IS_EMULATED = CPU != platform.machine()

NOT_ON_AARCH64 = {
    "only compilers for x86-64 have this option": r"-mfentry|nop-mcount|-mcmodel=large",
    "it is written in x86-64 assembly": r"test_moved_code",
    "it names the registers of x86-64": r"test_a_spec_.*(%RSI|%xmm|/80%stack|reals@retval/f80)|%x0",
    "clang 14 leaves a parameter out of its DWARF": r"test_cxx_values.clang -O0",
    "CET is x86-64's": r"marks_of_cet",
    "its libc has one version of realpath": r"test_the_version_of_a_symbol",
    "this CPU has one kind of PLT section": r"test_each_kind_of_plt_section",
}
NOT_UNDER_EMULATION = {
    "qemu-user shares memory only between threads": r"clone_shared_memory",
    "qemu-user takes minutes for so many":
        r"(short_lived|thousand_live)_threads|thousands_of_loads",
    "qemu-user can hang when the child of a threaded process starts a thread":
        r"fork_while_threads_run",
    "the shell is for another CPU": r"test_programs_that_a_script_starts",
    "the sysroot lacks this runtime": r"-fxray-instrument|libc\+\+|test_rust_",
    "qemu-user has no ptrace": r"test_a_debugger",
    "qemu-user has no seccomp": r"process_vm_readv_is_forbidden",
    "qemu-user dies if a system call reads past the end of a mapped file": r"test_wild_pointers",
}


def reason_to_skip(test_id: str) -> str | None:
    rules = {**(NOT_ON_AARCH64 if CPU == "aarch64" else {}),
             **(NOT_UNDER_EMULATION if IS_EMULATED else {})}
    return next((why for why, pattern in rules.items() if re.search(pattern, test_id)), None)
