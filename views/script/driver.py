"""Calls a script's hooks for views/script/python.c.

A function that C calls returns None, or else how the script ended: an errno and a message.
"""

import errno
import os
import sys
import traceback
import types

SCRIPT_EXITED = -1
ENTRY, EXIT, EVENT = range(3)

names = [None]
patterns = []
hooks = {}


def reporting(function):
    def guarded(*arguments):
        try:
            return function(*arguments)
        except SystemExit as request:
            if not request.code:
                return SCRIPT_EXITED, b""
            return 0, describe(request)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return errno.EPIPE, b""
        except BaseException as problem:
            return 0, describe(problem)
    return guarded


def describe(problem):
    frames = problem.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(problem), problem, frames)
    return "".join(lines).strip().encode(errors="backslashreplace")


def as_text(value):
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


@reporting
def load(path):
    path = os.fsdecode(path)
    sys.argv, sys.dont_write_bytecode = [path], True
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    if sys.stdout:
        sys.stdout.reconfigure(errors="backslashreplace")
    module = types.ModuleType(os.path.basename(path)[:-len(".py")])
    module.__file__ = path
    sys.modules.setdefault(module.__name__, module)
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), vars(module))

    def find(name, ours="calltrail_", theirs="uftrace_"):
        return getattr(module, ours + name, None) or getattr(module, theirs + name, None)

    hooks.update(begin=find("begin"), end=find("end"))
    hooks.update(enumerate(map(find, ("entry", "exit", "event"))))
    if not any(hooks.values()):
        print(f"calltrail: {path} has no hook, such as uftrace_entry or uftrace_exit, "
              "so it sees no call", file=sys.stderr)
    wanted = find("FUNCS", "CALLTRAIL_", "UFTRACE_") or []
    if not isinstance(wanted, (list, tuple)) or not all(isinstance(each, str) for each in wanted):
        raise TypeError(f"{path}: UFTRACE_FUNCS must be a list of strings")
    patterns.extend(os.fsencode(each) for each in wanted)


@reporting
def begin(is_recording, version, words):
    if hooks["begin"]:
        hooks["begin"]({"record": bool(is_recording), "version": version,
                        "cmds": tuple(map(os.fsdecode, words))})


def add_name(name):
    names.append(as_text(name))


@reporting
def run(steps):
    for hook, tid, depth, timestamp, address, name, duration, values in steps:
        if not hooks[hook]:
            continue
        context = {"tid": tid, "depth": depth, "timestamp": timestamp, "address": address,
                   "name": names[name]}
        if hook == EXIT:
            context["duration"] = duration
        if values and hook == ENTRY:
            context["args"] = tuple(map(as_text, values))
        elif values:
            context["retval" if hook == EXIT else "args"] = as_text(values[0])
        hooks[hook](context)


@reporting
def flush():
    if sys.stdout:
        sys.stdout.flush()


@reporting
def end():
    if hooks["end"]:
        hooks["end"]()
    return flush()
