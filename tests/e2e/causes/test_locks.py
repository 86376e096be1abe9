"""Who held the lock, and who ended a wait: record --locks and --wakeups, and the flows."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.attaching import running
from support.contention import PRELUDE, WAITS
from support.kernel import lacks_tracefs
from support.perfetto import decode
from support.process import run
from support.runtimes.libcs import LINKAGES, linked


def locks_of(recording, *options):
    return json.loads(recording.view("report", "--locks", "--format=json", *options))["locks"]


def named(locks, name):
    [lock] = [lock for lock in locks if lock["name"] == name]
    return lock


def wakers_of(recording, *options):
    rows = json.loads(recording.view("report", "--wakeups", "--format=json", *options))["wakeups"]
    return {(row["longest"]["name"], row["longest"]["waker"].get("name")) for row in rows}


def line_of(program, text):
    lines = program.with_suffix(".c").read_text().splitlines()
    return f"prog.c:{1 + next(i for i, line in enumerate(lines) if text in line)}"


def test_the_function_that_held_a_lock_while_others_waited_comes_first(cc, calltrail):
    program = cc(WAITS, "-g")
    trace = calltrail.record_unchanged(program, options="--locks")
    locks = locks_of(trace)
    table = named(locks, "table_lock")
    culprit = table["holders"][0]
    assert (table["kind"], table["holds"], culprit["name"], culprit["holds"]) == (
        "mutex", 52, "compact", 1)
    assert 10e6 < culprit["others_waited_ns"] <= min(table["waited_ns"], culprit["held_ns"])
    assert table["waiters"][0]["name"] == "lock_table"

    [config] = [lock for lock in locks if lock["kind"] == "rwlock"]
    assert config["name"] is None and config["holders"][0]["name"] == "reload"
    assert config["first_used_in"] == {"name": "reload", "source": line_of(program, "/* first */")}
    assert named(locks, "has_work")["signallers"][0]["name"] == "produce"
    assert {lock["kind"] for lock in locks[:2]} == {"mutex", "rwlock"}
    assert locks[0]["waited_ns"] >= locks[1]["waited_ns"]

    # The wait on the condition has given the mutex up.
    queue = named(locks, "queue_lock")
    assert queue["holds"] == 2 and queue["held_ns"] < named(locks, "has_work")["waited_ns"]
    assert re.search(r"mutex table_lock\n.*  held by compact \[prog.c:\d+\]\n",
                     trace.view("report", "--locks"))
    assert "lock-" not in trace.view("replay")


@pytest.mark.parametrize("options", ["-t 5ms", "-F lookup", "-D 1", "-P lookup --no-libcall"])
def test_a_recordings_filters_hide_no_holder(plain_cc, calltrail, options):
    locks = locks_of(calltrail.record("--locks", *options.split(), plain_cc(WAITS, "-g")))
    [config] = [lock for lock in locks if lock["kind"] == "rwlock"]
    assert named(locks, "table_lock")["holds"] == 52
    assert config["holders"][0]["name"] == "reload" and config["holders"][0]["others_waited_ns"]


@pytest.mark.parametrize("options", [[], ["-P", "."]], ids=["default", "all"])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_static_or_musl_libc_is_passed_over(plain_cc, calltrail, linkage, options):
    trace = calltrail.record("--locks", *options, linked(plain_cc, linkage, WAITS, "-g"))
    table = named(locks_of(trace), "table_lock")
    assert (table["holders"][0]["name"], table["waiters"][0]["name"]) == ("compact", "lock_table")
    assert wakers_of(trace) >= {("read_config", "reload"), ("consume", "produce")}
    # musl's functions call one another, which takes no lock twice.
    assert (table["holds"], named(locks_of(trace), "queue_lock")["holds"]) == (52, 2)
    assert "still held at the end" not in trace.view("report", "--locks")


@pytest.mark.parametrize("linkage", [None, *LINKAGES])
def test_the_locks_of_c11_are_seen(plain_cc, calltrail, linkage):
    source = PRELUDE + """
        #include <threads.h>
        mtx_t lock;
        cnd_t has_work;
        int work;
        KEEP void compact(void) { mtx_lock(&lock); turn = 1; await_sleep(2); mtx_unlock(&lock); }
        KEEP void lookup(void) { mtx_lock(&lock); mtx_unlock(&lock); }
        KEEP void peek(void) { CHECK(mtx_trylock(&lock) == thrd_success); mtx_unlock(&lock); }
        KEEP void produce(void) { await_sleep(3); work = 1; cnd_signal(&has_work); }
        KEEP void consume(void)
        {
            mtx_lock(&lock);
            for (turn = 3; !work;)
                cnd_wait(&has_work, &lock);
            mtx_unlock(&lock);
        }
        KEEP void *background(void *unused) { compact(); produce(); return unused; }
        int main(void)
        {
            mtx_init(&lock, mtx_plain);
            cnd_init(&has_work);
            peek();
            pthread_t thread = start_thread(background, 0);
            AWAIT(1); turn = 2; lookup();
            consume();
            join_thread(thread);
        }
    """
    trace = calltrail.record("--locks",
                             linked(plain_cc, linkage, source) if linkage else plain_cc(source))
    lock = named(locks_of(trace), "lock")
    assert (lock["holds"], lock["holders"][0]["name"]) == (5, "compact")
    assert wakers_of(trace) == {("lookup", "compact"), ("consume", "produce")}


def test_a_views_filters_choose_the_waits_and_keep_their_holders(plain_cc, calltrail):
    trace = calltrail.record("--locks", plain_cc(WAITS, "-g"))
    [lock] = locks_of(trace, "-F", "lookup")
    assert (lock["name"], lock["holds"], lock["holders"][0]["name"]) == (
        "table_lock", 51, "compact")
    first = locks_of(trace, "--tid", lock["pid"])
    assert named(first, "table_lock")["holders"][0]["name"] == "compact"
    assert wakers_of(trace, "-F", "consume") == {("consume", "produce")}


def test_why_names_who_held_the_lock(plain_cc, calltrail):
    trace = calltrail.record("--locks", plain_cc(WAITS, "-g"))
    text = trace.view("why", "lookup", "-t", "10ms")
    assert re.search(r"waited .* for mutex table_lock, held by compact .* in thread", text)
    assert re.search(r"for rwlock first taken in reload .*, held by reload",
                     trace.view("why", "read_config"))


def test_why_names_a_holder_that_took_the_lock_long_before(plain_cc, calltrail):
    program = plain_cc(WAITS.replace("turn = 1;", "usleep(200000); turn = 1;"))
    trace = calltrail.record("--locks", program)
    assert "held by compact " in trace.view("why", "lookup", "--top", 1, "-r", "100ms~")


def test_the_guards_of_the_cxx_library_are_passed_over(cc, calltrail):
    program = cc(PRELUDE + """
        #include <mutex>
        #include <thread>
        namespace db { std::mutex guard; }
        KEEP void rebuild()
        {
            std::lock_guard<std::mutex> held(db::guard); turn = 1; await_sleep(2);
        }
        KEEP void query() { { std::unique_lock<std::mutex> held(db::guard); } NO_TAIL_CALL(); }
        int main() { std::thread other(rebuild); AWAIT(1); turn = 2; query(); other.join(); }
    """, "-g", cxx=True)
    lock = named(locks_of(calltrail.record("--locks", program)), "db::guard")
    assert (lock["holders"][0]["name"], lock["waiters"][0]["name"]) == ("rebuild", "query")


def test_a_lock_that_is_never_released_has_its_holder(plain_cc, calltrail):
    program = plain_cc(PRELUDE + """
        pthread_mutex_t stuck = PTHREAD_MUTEX_INITIALIZER;
        void *hog(void *unused) { pthread_mutex_lock(&stuck); turn = 1; await_sleep(2); _exit(0); }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, hog, NULL);
            AWAIT(1); turn = 2;
            return pthread_mutex_lock(&stuck);
        }
    """)
    lock = named(locks_of(calltrail.record("--locks", program)), "stuck")
    assert [(user["name"], user["unfinished"]) for user in lock["holders"] + lock["waiters"]] == [
        ("hog", True), ("main", True)]
    assert lock["holders"][0]["others_waited_ns"] == lock["waited_ns"] > 10e6


def test_a_delay_in_taking_a_free_lock_is_no_wait(plain_cc, calltrail):
    program = plain_cc(PRELUDE + """
        #include <signal.h>
        #include <sys/mman.h>
        union { pthread_mutex_t lock; char page[65536]; } alone __attribute__((aligned(65536)));
        void delay(int number) { usleep(5000); mprotect(&alone, sizeof(alone), 3); turn++; }
        int main(void)
        {
            signal(SIGSEGV, delay);
            for (int i = 0; i < 2; i++) {
                mprotect(&alone, sizeof(alone), PROT_READ);
                pthread_mutex_lock(&alone.lock), pthread_mutex_unlock(&alone.lock);
            }
            return turn != 2;
        }
    """)
    lock = named(locks_of(calltrail.record("--locks", program)), "alone")
    assert (lock["holds"], lock["waited_ns"]) == (2, 0)


def test_results_cancellation_and_recursion_are_as_untraced(cc, calltrail):
    program = cc(PRELUDE + r"""
        pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
        pthread_cond_t never = PTHREAD_COND_INITIALIZER;
        pthread_spinlock_t spin;
        void clean(void *lock) { printf("%d\n", pthread_mutex_unlock(lock)); }
        void *idle(void *unused)
        {
            pthread_mutex_lock(&plain);
            pthread_cleanup_push(clean, &plain);
            for (turn = 1;;)
                pthread_cond_wait(&never, &plain);
            pthread_cleanup_pop(0);
        }
        int main(void)
        {
            struct timespec past = { 1 };
            pthread_t thread;

            pthread_spin_init(&spin, 0);
            pthread_spin_lock(&spin), pthread_spin_unlock(&spin);
            pthread_mutex_lock(&nested), pthread_mutex_lock(&nested);
            pthread_mutex_unlock(&nested), pthread_mutex_unlock(&nested);
            printf("%d\n", pthread_mutex_trylock(&plain));
            printf("%d\n", pthread_mutex_trylock(&plain));
            printf("%d\n", pthread_mutex_timedlock(&plain, &past));
            printf("%d\n", pthread_cond_timedwait(&never, &plain, &past));
            pthread_mutex_unlock(&plain);
            pthread_create(&thread, NULL, idle, NULL);
            AWAIT(1);
            pthread_cancel(thread);
            return pthread_join(thread, NULL);
        }
    """)
    locks = locks_of(calltrail.record_unchanged(program, options="--locks"))
    assert [named(locks, name)["holds"] for name in ("nested", "spin", "plain")] == [1, 1, 3]
    assert not any(user.get("unfinished") for user in named(locks, "plain")["holders"])


def test_a_lock_in_shared_memory_is_one_lock_in_all_processes(plain_cc, calltrail):
    program = plain_cc(PRELUDE + """
        #include <sys/mman.h>
        #include <sys/wait.h>
        void child(pthread_mutex_t *lock) { pthread_mutex_lock(lock); pthread_mutex_unlock(lock); }
        void parent(pthread_mutex_t *lock)
        {
            pthread_mutex_lock(lock);
            if (!fork())
                child(lock), _exit(0);
            usleep(300000);
            pthread_mutex_unlock(lock);
        }
        int main(void)
        {
            pthread_mutex_t *lock = mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            pthread_mutexattr_t shared;

            pthread_mutexattr_init(&shared);
            pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
            pthread_mutex_init(lock, &shared);
            parent(lock);
            return wait(NULL) < 0;
        }
    """)
    [lock] = [lock for lock in locks_of(calltrail.record("--locks", program)) if lock.get("shared")]
    assert {user["name"] for user in lock["holders"]} == {"parent", "child"}


def test_locks_of_an_attached_process(plain_cc, calltrail):
    program = plain_cc(PRELUDE + """
        pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;
        void hold(void) { pthread_mutex_lock(&busy); usleep(1000); pthread_mutex_unlock(&busy); }
        void *loop(void *unused) { for (;;) hold(); }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, loop, NULL);
            puts("ready"), fflush(stdout), loop(NULL);
        }
    """)
    with running(program) as process:
        trace = calltrail.record("-p", process.pid, "--locks", "--duration", "200ms")
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert re.search(r"SigCgt:\s*0+[13]00000000\n", status)
    assert named(locks_of(trace), "busy")["holders"][0]["name"] == "hold"


def test_each_wait_for_a_lock_leads_to_the_call_that_ended_it(plain_cc, calltrail):
    trace = calltrail.record("--locks", "--no-sched", plain_cc(WAITS, "-g"))
    assert wakers_of(trace) >= {
        ("lock_table", "unlock_table"), ("read_config", "reload"), ("consume", "produce")}

    events = json.loads(trace.view("dump", "--format=chrome"))["traceEvents"]

    def call_at(flow):
        calls = []
        for event in events:
            if event["ph"] in "BE" and event["tid"] == flow["tid"] and event["ts"] <= flow["ts"]:
                calls = calls + [event["name"]] if event["ph"] == "B" else calls[:-1]
        return calls[-1]

    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    arrows = [(call_at(starts[end["id"]]), call_at(end)) for end in events if end["ph"] == "f"]
    assert set(arrows) == {
        ("pthread_mutex_unlock", "pthread_mutex_lock"),
        ("pthread_cond_signal", "pthread_cond_wait"),
        ("pthread_rwlock_unlock", "pthread_rwlock_rdlock")}
    trace.view("dump", "-o", "waits.pftrace")
    phases = [packet["event"]["legacy"]["phase"]
              for packet in decode(Path("waits.pftrace"))["packet"]
              if "legacy" in packet.get("event", {})]
    assert bytes(phases) == b"sf" * len(arrows)


def test_the_scheduler_tells_who_ended_any_sleep(plain_cc, calltrail):
    if lacks_tracefs():
        pytest.skip("tracing the scheduler needs root and tracefs")
    trace = calltrail.record("--wakeups", plain_cc(WAITS, "-g"))
    if "pid namespace" in trace.result.stderr:
        pytest.skip("the tracepoint has the thread ids of another pid namespace")
    assert wakers_of(trace) >= {("receive", "answer"), ("consume", "produce"), ("answer", None)}
    assert re.search(r"answer .* <- a timer(,| or) a device", trace.view("report", "--wakeups"))
    rows = json.loads(trace.view("report", "--wakeups", "--format=json", "-F", "answer"))["wakeups"]
    assert {"interrupt", "outside"} & {row["longest"]["waker"]["kind"] for row in rows}
    assert "scheduler" in trace.view("dump", "--format=chrome")


def test_rust_library_is_passed_over_in_a_wake_up(calltrail):
    if lacks_tracefs() or not shutil.which("rustc"):
        pytest.skip("this needs rustc, root and tracefs")
    Path("prog.rs").write_text("""
        use std::{sync::{Arc, Barrier, Mutex}, thread, time::Duration};
        #[inline(never)] fn serve(lock: &Mutex<u8>) { *lock.lock().unwrap() += 1; }
        #[inline(never)] fn compact(lock: &Mutex<u8>, is_held: &Barrier) {
            let mut value = lock.lock().unwrap();
            is_held.wait();
            while !std::fs::read_to_string(format!("/proc/{}/stat", std::process::id()))
                    .unwrap().contains(") S") || *value < 20 {
                *value = value.saturating_add(1);
                thread::sleep(Duration::from_millis(5));
            }
            *value = 0;
        }
        fn main() {
            let shared = Arc::new((Mutex::new(0), Barrier::new(2)));
            let other = shared.clone();
            thread::spawn(move || compact(&other.0, &other.1));
            shared.1.wait();
            serve(&shared.0);
        }
    """)
    run("rustc", "-g", "prog.rs").checked()
    trace = calltrail.record("--wakeups", "./prog")
    if "pid namespace" in trace.result.stderr:
        pytest.skip("the tracepoint has the thread ids of another pid namespace")
    assert ("prog::serve", "prog::compact") in wakers_of(trace)


def test_waiting_for_calltrail_at_the_start_is_no_wait_of_the_program(plain_cc, calltrail):
    if lacks_tracefs():
        pytest.skip("tracing the scheduler needs root and tracefs")
    source = "#include <unistd.h>\nint main(void) { usleep(9000); }"
    trace = calltrail.record("--wakeups", linked(plain_cc, "static", source))
    if "pid namespace" in trace.result.stderr:
        pytest.skip("the tracepoint has the thread ids of another pid namespace")
    assert wakers_of(trace) == {("main", None)}


def test_a_recording_without_locks_says_how_to_get_them(plain_cc, calltrail):
    trace = calltrail.record(plain_cc("int main(void) { return 0; }"))
    for view in ("--locks", "--wakeups"):
        result = calltrail("report", "-d", trace.path, view)
        assert result.status == 1 and "--locks" in result.stderr
    assert "need times" in calltrail("record", "--locks", "--count", "true").stderr
