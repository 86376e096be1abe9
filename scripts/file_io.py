# Lists the bytes read and written, by file, through descriptors and through fread and fwrite.
#
# uftrace-option: -A '^(f?open|creat)(64)?$@arg1/s' -A '^openat(64)?$@arg2/s' \
#   -A '^(p?(read|write)v?(64)?|__read_chk|close)$@arg1/i32' -A fclose@arg1/u \
#   -A '^f(read|write)$@arg4/u,arg2/u' -R '^(open(at)?|creat)(64)?$@retval/i32' \
#   -R '^(p?(read|write)v?(64)?|__read_chk|fopen(64)?|fread|fwrite)$@retval/i64'

from collections import defaultdict

UFTRACE_FUNCS = ["^(f?open|openat|creat|p?(read|write)v?)(64)?$",
                 "^(f?close|fread|fwrite|__read_chk)$"]

paths = {0: "(stdin)", 1: "(stdout)", 2: "(stderr)"}  # by descriptor or stream
arguments = {}  # by thread
totals = defaultdict(lambda: [0, 0])


def uftrace_entry(ctx):
    arguments[ctx["tid"]] = args = ctx.get("args")
    # At once, for another thread may get the same descriptor before this call returns.
    if args and "close" in ctx["name"]:
        paths.pop(args[0], None)


def uftrace_exit(ctx):
    name, result, args = ctx["name"], ctx.get("retval"), arguments.pop(ctx["tid"], None)
    if not args or result is None or result < 0:
        return
    if "open" in name or "creat" in name:
        paths[result] = args[0]
        return
    is_stream = name.startswith("f")
    path = paths.get(args[0], "(a stream)" if is_stream else f"(descriptor {args[0]})")
    totals[path]["write" in name] += result * args[1] if is_stream else result


def uftrace_end():
    print(f"{'Read':>12} {'Written':>12}  File")
    for path, (read, written) in sorted(totals.items(), key=lambda row: -sum(row[1])):
        print(f"{read:12} {written:12}  {path if path.isprintable() else repr(path)}")
