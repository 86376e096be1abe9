"""Debian's nginx, PostgreSQL and sshd on loopback, each in a root that make has unpacked."""

from __future__ import annotations

import contextlib
import os
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from .process import Process, Word, run, wait_until
from .tracer import BUILD, ROOT

SERVICES_ROOT = BUILD / "services" / "root"
INSIDE: list[Word] = [ROOT / "tools" / "in-system", SERVICES_ROOT]
AS_NOBODY: list[Word] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@dataclass(frozen=True)
class Service:
    pids: Callable[[], list[int]]  # those worth attaching to
    request: list[Word]  # a command that does some work, and fails if any of it fails
    client: Sequence[Word] = ()  # a command that takes a test's own requests


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def await_port(port: int, server: Process) -> None:
    def answers() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(answers, f"port {port}")
    except AssertionError as error:
        raise AssertionError(f"{error}\n{server.stderr}") from None


def children_of(pid: int) -> list[int]:
    try:
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    except OSError:
        return []


def family_of(pid: int) -> list[int]:
    """A process and its descendants."""
    return [pid, *(member for child in children_of(pid) for member in family_of(child))]


@contextlib.contextmanager
def nginx(folder: Path) -> Iterator[Service]:
    port = free_port()
    (folder / "large").write_bytes(os.urandom(300_000))
    (folder / "nginx.conf").write_text(f"""
        daemon off; pid nginx.pid; error_log stderr; events {{}}
        http {{
            access_log off; sendfile on; client_body_temp_path t; proxy_temp_path t;
            fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
            server {{ listen 127.0.0.1:{port}; root {folder}; }}
        }}
    """)
    fetch = f"""ab -n 500 -c 8 http://127.0.0.1:{port}/large >ab.log &&
        grep -q '^Failed requests: *0$' ab.log && grep -q '^HTML transferred: *150000000 ' ab.log"""
    with Process(*INSIDE, "nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf") as server:
        await_port(port, server)
        yield Service(lambda: family_of(server.pid), [*INSIDE, "sh", "-c", fetch])


@contextlib.contextmanager
def postgresql(folder: Path, *options: Word) -> Iterator[Service]:
    port, data = free_port(), folder / "data"
    [programs] = [Path("/", path.relative_to(SERVICES_ROOT))
                  for path in SERVICES_ROOT.glob("usr/lib/postgresql/*/bin")]
    run(*INSIDE, *AS_NOBODY, programs / "initdb", "--no-sync", "-A", "trust", data).checked()
    with Process(*INSIDE, *AS_NOBODY, programs / "postgres", "-D", data, "-h", "127.0.0.1",
                 "-p", port, "-k", "", "-F", "-c", "shared_buffers=16MB",
                 "-c", "dynamic_shared_memory_type=mmap", *options) as server:
        wait_until(lambda: "ready to accept" in server.stderr, "PostgreSQL")
        address: list[Word] = ["-h", "127.0.0.1", "-p", port, "-U", "nobody"]
        bench = [*INSIDE, programs / "pgbench", *address]
        run(*bench, "-i", "postgres").checked()
        try:
            yield Service(lambda: family_of(server.pid), [*bench, "-c", 4, "-T", 3, "postgres"],
                          [*INSIDE, programs / "psql", *address, "postgres"])
            if "terminated by signal" in server.stderr:
                raise AssertionError(server.stderr)
        finally:
            # Its children leave the process group, and it holds System V memory.
            run("kill", "-QUIT", server.pid)
            server.wait()


@contextlib.contextmanager
def sshd(folder: Path) -> Iterator[Service]:
    port, users = free_port(), SERVICES_ROOT / "etc" / "passwd"
    if "sshd:" not in users.read_text():
        users.write_text(users.read_text() + "sshd:*:999:65534::/run/sshd:/bin/false\n")
    (SERVICES_ROOT / "run" / "sshd").mkdir(parents=True, exist_ok=True)
    (folder / "large").write_bytes(os.urandom(20_000_000))
    for key in ("host", "user"):
        run(*INSIDE, "ssh-keygen", "-t", "ed25519", "-N", "", "-f", folder / key).checked()
    echo = f"""ssh -F none -p {port} -i {folder}/user -o StrictHostKeyChecking=no \\
        -o UserKnownHostsFile=/dev/null -o BatchMode=yes 127.0.0.1 cat <{folder}/large |
        cmp - {folder}/large"""
    with Process(*INSIDE, "/usr/sbin/sshd", "-De", "-f", "/dev/null", "-h", folder / "host",
                 "-o", f"ListenAddress=127.0.0.1:{port}", "-o", "PidFile=none",
                 "-o", f"AuthorizedKeysFile={folder}/user.pub", "-o", "StrictModes=no") as server:
        await_port(port, server)
        yield Service(lambda: family_of(server.pid), [*INSIDE, "sh", "-c", echo])
