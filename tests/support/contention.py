"""Programs in which one thread waits for another, whatever the timing."""

# await_sleep() returns once the first thread is blocked, which it says that it is about to be.
PRELUDE = r"""
    #include "hazard.h"
    #include <fcntl.h>
    #include <pthread.h>
    #include <sys/syscall.h>
    static volatile int turn;
    static int sleeper;
    static inline __attribute__((always_inline)) void await_sleep(int wanted)
    {
        char path[64], text[512];

        while (turn != wanted)
            usleep(100);
        sprintf(path, "/proc/self/task/%d/stat", sleeper);
        for (int asleep = 0; asleep < 10; usleep(2000)) {
            int fd = open(path, O_RDONLY);

            text[read(fd, text, sizeof(text) - 1)] = 0;
            asleep = strstr(text, ") R") ? 0 : asleep + 1;
            close(fd);
        }
    }
    #define AWAIT(wanted) do { sleeper = syscall(SYS_gettid); while (turn != wanted) {} } while (0)
"""

# The first thread waits for a mutex, an rwlock on the heap, a condition and a pipe, in turn.
WAITS = PRELUDE + r"""
    pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    pthread_rwlock_t *config;
    int work, ends[2];
    KEEP void lock_table(void) { pthread_mutex_lock(&table_lock); NO_TAIL_CALL(); }
    KEEP void unlock_table(void) { pthread_mutex_unlock(&table_lock); NO_TAIL_CALL(); }
    KEEP void lookup(void) { lock_table(); unlock_table(); NO_TAIL_CALL(); }
    KEEP void compact(void)
    {
        lock_table(); turn = 1; await_sleep(2); unlock_table(); NO_TAIL_CALL();
    }
    KEEP void read_config(void)
    {
        pthread_rwlock_rdlock(config); pthread_rwlock_unlock(config); NO_TAIL_CALL();
    }
    KEEP void reload(void)
    {
        pthread_rwlock_wrlock(config); /* first */
        turn = 3; await_sleep(4); pthread_rwlock_unlock(config); NO_TAIL_CALL();
    }
    KEEP void consume(void)
    {
        pthread_mutex_lock(&queue_lock);
        for (turn = 5; !work;)
            pthread_cond_wait(&has_work, &queue_lock);
        pthread_mutex_unlock(&queue_lock); NO_TAIL_CALL();
    }
    KEEP void produce(void)
    {
        await_sleep(5); work = 1; pthread_cond_signal(&has_work); NO_TAIL_CALL();
    }
    KEEP void receive(void) { char byte; turn = 6; CHECK(read(ends[0], &byte, 1) == 1); }
    KEEP void answer(void) { await_sleep(6); CHECK(write(ends[1], "x", 1) == 1); }
    KEEP void *background(void *unused) { compact(); reload(); produce(); answer(); return unused; }
    int main(void)
    {
        pthread_t thread;

        config = malloc(sizeof(*config));
        CHECK(!pthread_rwlock_init(config, NULL) && !pipe(ends));
        for (int i = 0; i < 50; i++)
            lookup();
        pthread_create(&thread, NULL, background, NULL);
        AWAIT(1); turn = 2; lookup();
        AWAIT(3); turn = 4; read_config();
        consume();
        receive();
        return pthread_join(thread, NULL);
    }
"""
