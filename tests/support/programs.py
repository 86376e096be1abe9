"""Small programs that many tests trace. A test with a point of its own brings its own source."""

from pathlib import Path

from .output import tree

REAL_PROGRAMS = Path(__file__).resolve().parents[1] / "real" / "programs"

# main calls a, a calls b, b calls puts.
CHAIN = """
    #include "hazard.h"
    KEEP void b(void) { puts("in b"); NO_TAIL_CALL(); }
    KEEP void a(void) { b(); NO_TAIL_CALL(); }
    int main(void) { a(); return 0; }
"""
CHAIN_TREE = tree("""
    main
      a
        b
          puts
""")

# Makes as many calls of leaf as its first argument says.
LOOP = r"""
    #include "hazard.h"
    int main(int argc, char **argv)
    {
        u64 x = 0;
        for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
            x = leaf(x);
        printf("%lu\n", x);
    }
"""

# Calls leaf 1000 times and prints "ready PID". Once a file named "go" appears, it calls leaf as
# often again as its first argument says, and prints "done".
PAUSING = r"""
    #include "hazard.h"
    KEEP void work(long calls) { while (calls--) leaf(calls); NO_TAIL_CALL(); }
    KEEP void await_go(void)
    {
        printf("ready %d\n", getpid());
        fflush(stdout);
        while (access("go", F_OK))
            usleep(2000);
    }
    int main(int argc, char **argv)
    {
        work(1000);
        await_go();
        work(strtol(argv[1], NULL, 10));
        puts("done");
    }
"""

# A library in which shape_area calls shape_side twice, and a program that calls shape_area.
SHAPE_LIBRARY = """
    #include "hazard.h"
    KEEP int shape_side(int x) { return x * 1001 + 1; }
    KEEP int shape_area(int x) { return shape_side(x) * shape_side(x + 1) + 1; }
"""
SHAPE_USER = r"""
    #include "hazard.h"
    int shape_area(int);
    int main(void) { printf("%d\n", shape_area(2)); }
"""

# Reads commands, a line each, from the pipe "orders", and prints "done N" after each. A number
# is a request that takes so many ms, `w` is 300,000 calls of leaf, `c` a crash and `q` the end.
# One more thread sits in `idle` all the time.
SERVER = r"""
    #include "hazard.h"
    #include <pthread.h>
    #include <sys/stat.h>
    static volatile int is_idle;
    KEEP void *idle(void *unused) { for (is_idle = 1;;) pause(); }
    KEEP void parse(void) { leaf(1); NO_TAIL_CALL(); }
    KEEP int handle(int ms) { parse(); if (ms) usleep(ms * 1000); return ms + 1; }
    KEEP void churn(void) { for (u64 i = 0, x = 1; i < 300000; i++) x = leaf(x); }
    KEEP void crash(void) { *(volatile int *)0 = 0; }
    KEEP void serve(FILE *orders)
    {
        char line[16];
        for (int done = 1; fgets(line, sizeof(line), orders) && *line != 'q'; done++) {
            *line == 'w' ? churn() : *line == 'c' ? crash() : (void)handle(strtol(line, NULL, 10));
            printf("done %d\n", done);
            fflush(stdout);
        }
    }
    int main(void)
    {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
        while (!is_idle)
            continue;
        mkfifo("orders", 0600);
        FILE *orders = fopen("orders", "r+");
        printf("ready %d\n", getpid());
        fflush(stdout);
        serve(orders);
        return 0;
    }
"""

# Runs a command in which one system call fails when its third argument has all bits of a mask.
REFUSE = """
    #include "hazard.h"
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <stddef.h>
    #include <sys/mman.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    int main(int argc, char **argv)
    {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ, CALL, 0, 4),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
            BPF_STMT(BPF_ALU | BPF_AND, MASK),
            BPF_JUMP(BPF_JMP | BPF_JEQ, MASK, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
        return execv(argv[1], argv + 1);
    }
"""
