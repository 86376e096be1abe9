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
