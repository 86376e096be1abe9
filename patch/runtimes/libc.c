/* libc: what glibc and musl have in common, as libraries or linked into a static program. */
#include "patch/runtimes/linked_libc.h"
#include "patch/runtimes/stripped_libc.h"
#include "patch/runtimes/tap_search.h"

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	return glibc_runtime.is_in(file, symbols) || musl_runtime.is_in(file, symbols);
}

static const struct runtime_tap taps[] = {
	{ "_dl_debug_state", .tap = TAP_LOADER },
	{ "execve", .tap = TAP_EXEC },
	{ "execveat", .tap = TAP_EXEC_AT },
	{ "fexecve", .tap = TAP_EXEC_OPEN_FILE },
	{ "vfork", TAP_VFORK, .has_true_end = true },
	{ "posix_spawn", TAP_VFORK, .has_true_end = true },
	{ "posix_spawnp", TAP_VFORK, .has_true_end = true },
	{ "pidfd_spawn", TAP_VFORK, .has_true_end = true },
	{ "pidfd_spawnp", TAP_VFORK, .has_true_end = true },
	{ "clone", .tap = TAP_CLONE },
	{ "longjmp", .tap = TAP_LONGJMP },
	{ "_longjmp", .tap = TAP_LONGJMP },
	{ "siglongjmp", .tap = TAP_LONGJMP },
	{ "__longjmp_chk", .tap = TAP_LONGJMP },
	{ "setcontext", .tap = TAP_SET_CONTEXT },
	{ "swapcontext", .tap = TAP_SWAP_CONTEXT },
	{ "pthread_setname_np", .tap = TAP_NAME_THREAD },
	{ "prctl", .tap = TAP_PRCTL },
	{ "syscall", .tap = TAP_SYSTEM_CALL },
	{ "setrlimit", .tap = TAP_SET_LIMIT },
	{ "prlimit", .tap = TAP_SET_LIMIT_OF },
	{ "mlockall", .tap = TAP_LOCK_ALL },
	{ "dlopen", .tap = TAP_NONE },
	{ "dlmopen", .tap = TAP_NONE },
	{ "dlsym", .tap = TAP_NONE },
	{ "dlvsym", .tap = TAP_NONE },
	{},
};

static void find_other_taps(struct tap_search *search)
{
	/* A stripped program has no name for posix_spawn(), which calls this. */
	if (elf_file_is_static(search->file))
		tap_search_add(search, (struct runtime_tap){ "clone3", .tap = TAP_CLONE3 }, 0);

	/* _Fork runs after the handlers of pthread_atfork, which may be traced. */
	if (!tap_search_add(search, (struct runtime_tap){ "_Fork", .tap = TAP_FORK }, 0))
		tap_search_add(search, (struct runtime_tap){ "fork", .tap = TAP_FORK }, 0);
	if (search->taps_exit)
		tap_search_add(search, (struct runtime_tap){ "_exit", .tap = TAP_EXIT }, 0);
}

#define READS_RETURN (PATCH_READS_RETURN | PATCH_NO_SLOT)
#define RETURNS_TWICE (READS_RETURN | PATCH_CALLS_NOTHING)

static const struct runtime_call calls[] = {
	{ "__libc_start_main", .is_plumbing = true },
	{ "__cxa_finalize", .is_plumbing = true },
	{ "__tls_get_addr", .is_plumbing = true },
	{ "setjmp", .flags = RETURNS_TWICE, .end = END_AT_ONCE },
	{ "_setjmp", .flags = RETURNS_TWICE, .end = END_AT_ONCE },
	{ "sigsetjmp", .flags = RETURNS_TWICE, .end = END_AT_ONCE },
	{ "__sigsetjmp", .flags = RETURNS_TWICE, .end = END_AT_ONCE },
	{ "getcontext", .flags = RETURNS_TWICE, .end = END_AT_ONCE },
	/* It only moves its return address to a register, and both processes return by that. */
	{ "vfork", .flags = RETURNS_TWICE, .end = END_BY_SLOT },
	{ "dlopen", .flags = READS_RETURN, .end = END_BY_LATE_SLOT },
	{ "dlmopen", .flags = READS_RETURN, .end = END_BY_LATE_SLOT },
	{ "dlsym", .flags = READS_RETURN, .end = END_BY_LATE_SLOT },
	{ "dlvsym", .flags = READS_RETURN, .end = END_BY_LATE_SLOT },
	{ "swapcontext", .flags = READS_RETURN },
	{},
};

/* Variable arguments, and some last ones, are left out. A name stands for its aliases too. */
static const struct runtime_prototype prototypes[] = {
	/* Memory */
	{ "ptr", "size", "malloc valloc pvalloc" },
	{ "ptr", "size size", "calloc aligned_alloc memalign" },
	{ "ptr", "ptr size", "realloc" },
	{ "ptr", "ptr size size", "reallocarray" },
	{ "int", "ptr size size", "posix_memalign" },
	{ "void", "ptr", "free freeaddrinfo pthread_exit rewind clearerr" },
	{ "void", "ptr size", "bzero explicit_bzero" },
	{ "ptr", "long", "sbrk" },
	{ "ptr", "ptr size mmap_prot mmap_flags int long", "mmap" },
	{ "ptr", "ptr size size bits", "mremap" },
	{ "int", "ptr size", "munmap mlock munlock" },
	{ "int", "ptr size mmap_prot", "mprotect" },
	{ "int", "ptr size memory_advice", "madvise posix_madvise" },
	{ "ptr", "ptr ptr size", "memcpy memmove mempcpy" },
	{ "ptr", "ptr int size", "memset memchr memrchr" },
	{ "int", "ptr ptr size", "memcmp bcmp" },
	{ "void", "ptr size size ptr", "qsort" },
	{ "void", "ptr size size ptr ptr", "qsort_r" },
	{ "ptr", "ptr ptr size size ptr", "bsearch" },
	/* Strings and numbers */
	{ "size", "str", "strlen" },
	{ "size", "str size", "strnlen" },
	{ "int", "str str",
	  "strcmp strcasecmp strcoll strverscmp rename link symlink sscanf vsscanf" },
	{ "int", "str str size", "strncmp strncasecmp" },
	{ "str", "ptr str", "strcpy" },
	{ "ptr", "ptr str size", "strncpy" },
	{ "ptr", "ptr str", "stpcpy" },
	{ "str", "str str", "strcat strstr strcasestr strpbrk strtok bindtextdomain dgettext" },
	{ "str", "str str size", "strncat" },
	{ "str", "str",
	  "strdup getenv secure_getenv dirname basename gettext textdomain "
	  "mkdtemp" },
	{ "str", "str size", "strndup" },
	{ "str", "str char", "strchr strrchr strchrnul index rindex" },
	{ "size", "str str", "strspn strcspn" },
	{ "str", "str str ptr", "strtok_r" },
	{ "str", "ptr str", "strsep" },
	{ "str", "int", "strerror strsignal" },
	{ "str", "str str locale_category", "dcgettext" },
	{ "str", "locale_category str", "setlocale" },
	{ "int", "str",
	  "atoi puts system putenv unsetenv unlink remove rmdir chdir chroot mkstemp "
	  "printf vprintf scanf vscanf" },
	{ "long", "str", "atol atoll" },
	{ "double", "str", "atof" },
	{ "long", "str ptr int", "strtol strtoll strtoimax" },
	{ "size", "str ptr int", "strtoul strtoull strtoumax" },
	{ "double", "str ptr", "strtod" },
	{ "float", "str ptr", "strtof" },
	{ "int", "int",
	  "abs toupper tolower close dup fsync fdatasync fchdir isatty epoll_create" },
	{ "long", "long", "labs llabs" },
	{ "long", "int", "sysconf" },
	{ "double", "double",
	  "sqrt cbrt exp exp2 log log2 log10 sin cos tan asin acos atan sinh cosh tanh floor "
	  "ceil round trunc fabs" },
	{ "double", "double double", "pow fmod atan2 hypot" },
	{ "float", "float", "sqrtf expf logf sinf cosf tanf floorf ceilf roundf" },
	{ "float", "float float", "powf fmodf atan2f" },
	{ "int", "", "rand getchar fork vfork getpid getppid gettid pause setsid sched_yield" },
	{ "long", "", "random" },
	{ "void", "uint", "srand srandom" },
	/* Streams */
	{ "int", "int str", "dprintf vdprintf" },
	{ "int", "ptr str", "fprintf vfprintf sprintf vsprintf asprintf vasprintf fscanf vfscanf" },
	{ "int", "ptr size str", "snprintf vsnprintf" },
	{ "void", "str", "perror" },
	{ "int", "char", "putchar" },
	{ "int", "char ptr", "fputc putc ungetc" },
	{ "int", "str ptr", "fputs fputs_unlocked execv execvp stat lstat inet_aton" },
	{ "str", "ptr int ptr", "fgets" },
	{ "long", "ptr ptr ptr", "getline" },
	{ "ptr", "str str", "fopen popen" },
	{ "ptr", "int str", "fdopen" },
	{ "ptr", "str str ptr", "freopen" },
	{ "size", "ptr size size ptr", "fread fwrite fread_unlocked fwrite_unlocked" },
	{ "int", "ptr long seek_whence", "fseek fseeko" },
	{ "long", "ptr", "ftell ftello time" },
	{ "int", "ptr",
	  "fgetc getc fclose pclose fflush feof ferror fileno closedir pipe brk wait dlclose "
	  "atexit" },
	/* Files */
	{ "int", "str open_flags", "open" },
	{ "int", "at_directory str open_flags", "openat" },
	{ "int", "str mode", "creat mkdir mkfifo chmod" },
	{ "int", "int mode", "fchmod" },
	{ "mode", "mode", "umask" },
	{ "int", "str int int", "chown lchown" },
	{ "int", "int int int", "fchown" },
	{ "int", "str access_mode", "access" },
	{ "int", "at_directory str bits", "unlinkat" },
	{ "long", "int ptr size", "read write getdents64" },
	{ "long", "int ptr size long", "pread pwrite" },
	{ "long", "int ptr int", "readv writev" },
	{ "long", "int long seek_whence", "lseek" },
	{ "int", "int long", "ftruncate" },
	{ "int", "int bits long long", "fallocate" },
	{ "int", "int long long file_advice", "posix_fadvise" },
	{ "int", "int fcntl_command", "fcntl" },
	{ "int", "int hex", "ioctl" },
	{ "int", "int int", "dup2 listen shutdown" },
	{ "int", "int ptr", "fstat getrusage getrlimit setrlimit" },
	{ "long", "str ptr size", "readlink" },
	{ "str", "str ptr", "realpath" },
	{ "str", "ptr size", "getcwd" },
	{ "ptr", "str", "opendir gethostbyname" },
	{ "ptr", "ptr", "readdir localtime gmtime" },
	/* Processes and signals */
	{ "void", "int", "exit _exit _Exit" },
	{ "int", "str str int", "setenv" },
	{ "int", "int ptr str", "getopt getopt_long getopt_long_only" },
	{ "int", "str str", "execl execlp execle" },
	{ "int", "str ptr ptr", "execve execvpe" },
	{ "int", "int ptr wait_options", "waitpid" },
	{ "uint", "", "getuid geteuid getgid getegid" },
	{ "int", "uint", "setuid seteuid setgid setegid usleep" },
	{ "uint", "uint", "sleep alarm" },
	{ "int", "int signal", "kill" },
	{ "int", "signal", "raise" },
	{ "ptr", "signal ptr", "signal" },
	{ "int", "signal ptr ptr", "sigaction" },
	{ "int", "ptr", "sigemptyset sigfillset" },
	{ "int", "ptr signal", "sigaddset sigdelset sigismember" },
	{ "int", "mask_change ptr ptr", "sigprocmask pthread_sigmask" },
	{ "int", "prctl_option", "prctl" },
	{ "long", "long", "syscall" },
	{ "int", "clock ptr", "clock_gettime clock_getres clock_settime" },
	{ "ptr", "str dlopen_flags", "dlopen" },
	{ "ptr", "ptr str", "dlsym" },
	{ "ptr", "ptr str str", "dlvsym" },
	{ "str", "", "dlerror" },
	{ "int", "ptr ptr ptr", "__cxa_atexit" },
	{ "void", "str str uint str", "__assert_fail" },
	/* Threads */
	{ "int", "ptr ptr ptr ptr", "pthread_create" },
	{ "hex", "", "pthread_self" },
	{ "int", "hex ptr", "pthread_join" },
	{ "int", "hex", "pthread_detach pthread_cancel" },
	{ "int", "hex signal", "pthread_kill" },
	{ "int", "hex str", "pthread_setname_np" },
	{ "int", "ptr",
	  "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy "
	  "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock "
	  "pthread_cond_signal pthread_cond_broadcast pthread_cond_destroy sem_wait sem_post" },
	{ "int", "ptr ptr",
	  "pthread_once pthread_mutex_init pthread_cond_init pthread_cond_wait "
	  "pthread_key_create nanosleep gettimeofday" },
	{ "int", "ptr ptr ptr", "pthread_cond_timedwait" },
	/* Sockets */
	{ "int", "socket_domain socket_type int", "socket" },
	{ "int", "socket_domain socket_type int ptr", "socketpair" },
	{ "int", "int ptr uint", "bind connect" },
	{ "int", "int ptr ptr", "accept getsockname getpeername" },
	{ "int", "int ptr ptr socket_type", "accept4" },
	{ "long", "int ptr size bits", "send recv" },
	{ "long", "int ptr bits", "sendmsg recvmsg" },
	{ "int", "int int int ptr uint", "setsockopt" },
	{ "int", "str str ptr ptr", "getaddrinfo" },
	{ "int", "socket_domain str ptr", "inet_pton" },
	{ "str", "socket_domain ptr ptr uint", "inet_ntop" },
	{ "bits", "str", "inet_addr" },
	{ "int", "ptr size int", "poll" },
	{ "int", "ptr size ptr ptr", "ppoll" },
	{ "int", "int ptr ptr ptr ptr", "select" },
	{ "int", "bits", "epoll_create1" },
	{ "int", "int epoll_operation int ptr", "epoll_ctl" },
	{ "int", "int ptr int int", "epoll_wait" },
	{},
};

const struct runtime libc_runtime = {
	.is_in = is_in,
	.needs_symbols = elf_file_is_static,
	.taps = taps,
	.find_other_taps = find_other_taps,
	.calls = calls,
	.prototypes = prototypes,
	.amend_symbols = stripped_libc_name_functions,
	.amend_survey = linked_libc_divide,
};
