"""A program whose calls follow from a seed, and the number of cells that a recorder has read."""

import re

from .tracer import Trace

FUNCTIONS = [f"f{number}" for number in range(8)]
FEATURES = ("tail", "library", "callback", "longjmp", "throw", "signal", "thread", "fork",
            "context", "big_frame", "vfork", "alternate_stack")

# Its arguments are the seed, and a mask of FEATURES. Each function's first argument is below 4.
WANDERER = r"""
    #include "hazard.h"
    #include <ucontext.h>
    enum { TAIL, LIBRARY_CALL, CALLBACK, LONGJMP, THROW, SIGNAL, THREAD, FORK, CONTEXT, BIG_FRAME,
           VFORK, ALTERNATE_STACK, FEATURES };
    enum { NO_EXIT, BY_LONGJMP, BY_THROW };
    typedef u64 function(long, int, int, jmp_buf *);
    extern function *const functions[8];
    static u64 state, features;
    static int handler_fuel, is_in_handler;
    static ucontext_t *coroutine, *resumer;
    #define INLINE static inline __attribute__((always_inline))
    #define ANY functions[pick(8)]

    INLINE long pick(long count)
    {
        state = state * 6364136223846793005 + 1442695040888963407;
        return (state >> 33) % count;
    }
    INLINE void call(int fuel, int way_out = NO_EXIT, jmp_buf *target = NULL)
    {
        function *callee = ANY;
        callee(pick(4), fuel, way_out, target);
        NO_TAIL_CALL();
    }
    KEEP int compare(const void *a, const void *b) { call(*(int *)a); return 0; }
    KEEP void on_signal(int) { is_in_handler++; call(handler_fuel); is_in_handler--; }
    KEEP void *in_thread(void *fuel) { call((long)fuel); return NULL; }
    KEEP void yield(ucontext_t *from, ucontext_t *to) { swapcontext(from, to); NO_TAIL_CALL(); }
    KEEP void in_context(int fuel)
    {
        ucontext_t *own = coroutine, *other = resumer;
        call(fuel);
        yield(own, other);
        call(fuel);
    }
    KEEP void switch_about(int fuel)
    {
        ucontext_t own, other;
        getcontext(&other);
        other.uc_stack.ss_sp = malloc(other.uc_stack.ss_size = 8 << 20);
        other.uc_link = &own;
        makecontext(coroutine = &other, (void (*)())in_context, 1, fuel);
        yield(resumer = &own, &other);
        call(fuel);
        yield(&own, &other);
    }
    KEEP void big_frame(int fuel, int way_out, jmp_buf *target)
    {
        char room[150000];
        __asm__ volatile("" :: "r"(room) : "memory");
        call(fuel, way_out, target);
    }
    KEEP void guard(int fuel)
    {
        jmp_buf target;
        if (!setjmp(target))
            call(fuel, BY_LONGJMP, &target);
        call(fuel / 2);
    }
    KEEP void catcher(int fuel)
    {
        try { call(fuel, BY_THROW); } catch (int) {}
        call(fuel / 2);
    }
    KEEP void spawn(int fuel, int shares)
    {
        pid_t child = shares ? vfork() : fork();
        if (!child) {
            shares ? (void)leaf(1) : call(fuel);
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
    INLINE u64 wander(int fuel, int way_out, jmp_buf *target)
    {
        if (fuel-- <= 0) {
            if (way_out == BY_LONGJMP && !pick(3))
                longjmp(*target, 1);
            if (way_out == BY_THROW && !pick(3))
                throw 1;
            return 0;
        }
        for (int steps = 1 + pick(3); steps--;) {
            int feature = pick(FEATURES + 4), pair[2] = { fuel, fuel };
            pthread_t thread;
            switch (features >> feature & 1 ? feature : FEATURES) {
            case TAIL: return 1;
            case LIBRARY_CALL: getppid(); break;
            case CALLBACK: qsort(pair, 2, sizeof(int), compare); break;
            case LONGJMP: guard(fuel); break;
            case THROW: catcher(fuel); break;
            case SIGNAL: handler_fuel = fuel; raise(SIGUSR1); break;
            case ALTERNATE_STACK: handler_fuel = fuel; raise(is_in_handler ? 0 : SIGUSR2); break;
            case THREAD:
                pthread_create(&thread, NULL, in_thread, (void *)(long)(fuel / 2));
                pthread_join(thread, NULL);
                break;
            case FORK: if (gettid() == getpid()) spawn(fuel / 2, 0); break;
            case VFORK: spawn(0, 1); break;
            case CONTEXT: if (!is_in_handler) switch_about(fuel / 2); break;
            case BIG_FRAME: big_frame(fuel, way_out, target); break;
            default: call(fuel, way_out, target);
            }
        }
        return 0;
    }
    #define DEFINE(name) KEEP u64 name(long tag, int fuel, int way_out, jmp_buf *target) \
    { \
        if (!wander(fuel, way_out, target)) \
            return tag; \
        function *callee = ANY; \
        return callee(pick(4), fuel - 1, way_out, target); \
    }
    DEFINE(f0) DEFINE(f1) DEFINE(f2) DEFINE(f3) DEFINE(f4) DEFINE(f5) DEFINE(f6) DEFINE(f7)
    function *const functions[8] = { f0, f1, f2, f3, f4, f5, f6, f7 };

    int main(int argc, char **argv)
    {
        struct sigaction action = {};
        stack_t stack = { malloc(8 << 20), 0, 8 << 20 };
        state = strtoul(argv[1], NULL, 10);
        features = strtoul(argv[2], NULL, 10);
        action.sa_handler = on_signal;
        action.sa_flags = SA_NODEFER;
        sigaction(SIGUSR1, &action, NULL);
        action.sa_flags |= SA_ONSTACK;
        sigaltstack(&stack, NULL);
        sigaction(SIGUSR2, &action, NULL);
        for (int i = 0; i < 12; i++)
            call(6);
        printf("%lu\n", state);
    }
"""

TELL_CELLS = ("-v", "--debug-domain", "drain")


def cells_read(trace: Trace) -> int:
    """For a recording that was made with TELL_CELLS."""
    return int(re.findall(r"read (\d+) cells in all", trace.result.stderr)[0])
