"""A small server to attach to, which does nothing until a test asks."""

from pathlib import Path

from .compiler import Compiler
from .process import Process, Word, state_of, wait_until

# Serves one request for each byte that is written to the pipe "requests", until a "q".
SERVER = r"""
    #include "hazard.h"
    #include <sys/stat.h>
    KEEP void handle(char request) { leaf(request); EXTRA; printf("%c", request); fflush(stdout); }
    KEEP void serve(int fd)
    {
        for (char request; read(fd, &request, 1) == 1 && request != 'q';)
            handle(request);
    }
    int main(void)
    {
        mkfifo("requests", 0666);
        int fd = open("requests", O_RDWR);
        CHECK(write(1, "ready ", 6) == 6);
        serve(fd);
        puts(" done");
    }
"""


def server(cc: Compiler, *flags: Word, extra: str = "") -> Path:
    return cc(SERVER.replace("EXTRA", extra), *flags)


def ask_without_waiting(requests: str, folder: Path = Path()) -> None:
    (folder / "requests").write_text(requests)


def ask(process: Process, requests: str, folder: Path = Path()) -> None:
    """Only new output counts as the answer: "ready" holds some of the letters too."""
    seen = len(process.stdout)
    ask_without_waiting(requests, folder)
    wait_until(lambda: requests in process.stdout[seen:], f"the answer to {requests!r}")


def await_state(process: Process, letter: str) -> None:
    wait_until(lambda: state_of(process.pid) == letter, f"state {letter}")


def await_next_read(process: Process) -> None:
    """The server sleeps nowhere else."""
    await_state(process, "S")


def ends_well(process: Process, folder: Path = Path()) -> bool:
    (folder / "requests").write_text("q")
    return process.wait().checked().stdout.endswith(" done\n")
