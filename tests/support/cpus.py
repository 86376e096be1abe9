"""Which tests do not apply to aarch64, or to qemu-user, and why. Patterns match test ids."""

import platform
import re

from .compiler import CPU

IS_EMULATED = CPU != platform.machine()

NOT_ON_AARCH64 = {
    "only compilers for x86-64 have this option": r"-mfentry|-mnop-mcount",
    "it is written in x86-64 assembly": r"test_moved_code",
}
NOT_UNDER_EMULATION = {
    "qemu-user shares memory only between threads": r"clone_shared_memory",
    "qemu-user takes minutes to start so many threads": r"(short_lived|thousand_live)_threads",
    "the sysroot lacks this runtime": r"-fxray-instrument",
    "qemu-user has no ptrace": r"test_a_debugger",
}


def reason_to_skip(test_id: str) -> str | None:
    rules = {**(NOT_ON_AARCH64 if CPU == "aarch64" else {}),
             **(NOT_UNDER_EMULATION if IS_EMULATED else {})}
    return next((why for why, pattern in rules.items() if re.search(pattern, test_id)), None)
