#include "patch/runtimes/libc_types.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

/* clang-format off */
#define E(constant) { #constant, constant }

#define SCALAR(type_name, type_kind, bytes, ...) \
	{ type_kind, type_name, .size = (bytes), .alignment = (bytes), __VA_ARGS__ }

#define ENUM(type_name, style, ...) \
	SCALAR(type_name, TYPE_ENUM, sizeof(int), .is_signed = true, .enum_style = (style), \
	       .enumerators = (const struct enumerator[]){ __VA_ARGS__ }, \
	       .enumerator_count = ARRAY_SIZE(((const struct enumerator[]){ __VA_ARGS__ })))

static const struct type types[] = {
	SCALAR("void", TYPE_VOID, 0),
	SCALAR("int", TYPE_INTEGER, sizeof(int), .is_signed = true),
	SCALAR("uint", TYPE_INTEGER, sizeof(int)),
	SCALAR("long", TYPE_INTEGER, sizeof(long), .is_signed = true),
	SCALAR("size", TYPE_INTEGER, sizeof(size_t)),
	SCALAR("hex", TYPE_INTEGER, sizeof(long), .format = 'x'),
	SCALAR("bits", TYPE_INTEGER, sizeof(int), .format = 'x'),
	SCALAR("mode", TYPE_INTEGER, sizeof(mode_t), .format = 'o'),
	SCALAR("char", TYPE_CHAR, 1),
	SCALAR("float", TYPE_FLOAT, sizeof(float)),
	SCALAR("double", TYPE_FLOAT, sizeof(double)),
	SCALAR("ptr", TYPE_POINTER, sizeof(void *)),
	SCALAR("str", TYPE_STRING, sizeof(char *)),
	ENUM("open_flags", ENUM_FLAGS,
	     E(O_RDONLY), E(O_WRONLY), E(O_RDWR), E(O_CREAT), E(O_EXCL), E(O_NOCTTY), E(O_TRUNC),
	     E(O_APPEND), E(O_NONBLOCK), E(O_DSYNC), E(O_SYNC), E(O_ASYNC), E(O_DIRECT),
	     E(O_DIRECTORY), E(O_NOFOLLOW), E(O_NOATIME), E(O_CLOEXEC), E(O_PATH), E(O_TMPFILE)),
	ENUM("at_directory", ENUM_LIST,
	     E(AT_FDCWD)),
	ENUM("access_mode", ENUM_FLAGS,
	     E(F_OK), E(X_OK), E(W_OK), E(R_OK)),
	ENUM("seek_whence", ENUM_LIST,
	     E(SEEK_SET), E(SEEK_CUR), E(SEEK_END), E(SEEK_DATA), E(SEEK_HOLE)),
	ENUM("fcntl_command", ENUM_LIST,
	     E(F_DUPFD), E(F_GETFD), E(F_SETFD), E(F_GETFL), E(F_SETFL), E(F_GETLK), E(F_SETLK),
	     E(F_SETLKW), E(F_SETOWN), E(F_GETOWN), E(F_DUPFD_CLOEXEC), E(F_SETPIPE_SZ),
	     E(F_GETPIPE_SZ)),
	ENUM("file_advice", ENUM_LIST,
	     E(POSIX_FADV_NORMAL), E(POSIX_FADV_RANDOM), E(POSIX_FADV_SEQUENTIAL),
	     E(POSIX_FADV_WILLNEED), E(POSIX_FADV_DONTNEED), E(POSIX_FADV_NOREUSE)),
	ENUM("mmap_prot", ENUM_FLAGS,
	     E(PROT_NONE), E(PROT_READ), E(PROT_WRITE), E(PROT_EXEC)),
	ENUM("mmap_flags", ENUM_FLAGS,
	     E(MAP_SHARED), E(MAP_PRIVATE), E(MAP_SHARED_VALIDATE), E(MAP_FIXED), E(MAP_ANON),
	     E(MAP_GROWSDOWN), E(MAP_DENYWRITE), E(MAP_LOCKED), E(MAP_NORESERVE), E(MAP_POPULATE),
	     E(MAP_NONBLOCK), E(MAP_STACK), E(MAP_HUGETLB), E(MAP_FIXED_NOREPLACE)),
	ENUM("memory_advice", ENUM_LIST,
	     E(MADV_NORMAL), E(MADV_RANDOM), E(MADV_SEQUENTIAL), E(MADV_WILLNEED),
	     E(MADV_DONTNEED), E(MADV_FREE), E(MADV_REMOVE), E(MADV_DONTFORK), E(MADV_DOFORK),
	     E(MADV_HUGEPAGE), E(MADV_NOHUGEPAGE), E(MADV_DONTDUMP), E(MADV_DODUMP)),
	ENUM("dlopen_flags", ENUM_FLAGS,
	     E(RTLD_LAZY), E(RTLD_NOW), E(RTLD_NOLOAD), E(RTLD_DEEPBIND), E(RTLD_GLOBAL),
	     E(RTLD_NODELETE)),
	ENUM("signal", ENUM_LIST,
	     { "SIGNULL", 0 },
	     E(SIGHUP), E(SIGINT), E(SIGQUIT), E(SIGILL), E(SIGTRAP), E(SIGABRT), E(SIGBUS),
	     E(SIGFPE), E(SIGKILL), E(SIGUSR1), E(SIGSEGV), E(SIGUSR2), E(SIGPIPE), E(SIGALRM),
	     E(SIGTERM), E(SIGSTKFLT), E(SIGCHLD), E(SIGCONT), E(SIGSTOP), E(SIGTSTP), E(SIGTTIN),
	     E(SIGTTOU), E(SIGURG), E(SIGXCPU), E(SIGXFSZ), E(SIGVTALRM), E(SIGPROF), E(SIGWINCH),
	     E(SIGIO), E(SIGPWR), E(SIGSYS)),
	ENUM("mask_change", ENUM_LIST,
	     E(SIG_BLOCK), E(SIG_UNBLOCK), E(SIG_SETMASK)),
	ENUM("wait_options", ENUM_FLAGS,
	     E(WNOHANG), E(WUNTRACED), E(WCONTINUED)),
	ENUM("socket_domain", ENUM_LIST,
	     E(AF_UNSPEC), E(AF_UNIX), E(AF_INET), E(AF_INET6), E(AF_NETLINK), E(AF_PACKET),
	     E(AF_BLUETOOTH), E(AF_VSOCK)),
	ENUM("socket_type", ENUM_FLAGS,
	     E(SOCK_STREAM), E(SOCK_DGRAM), E(SOCK_RAW), E(SOCK_RDM), E(SOCK_SEQPACKET),
	     E(SOCK_NONBLOCK), E(SOCK_CLOEXEC)),
	ENUM("epoll_operation", ENUM_LIST,
	     E(EPOLL_CTL_ADD), E(EPOLL_CTL_DEL), E(EPOLL_CTL_MOD)),
	ENUM("clock", ENUM_LIST,
	     E(CLOCK_REALTIME), E(CLOCK_MONOTONIC), E(CLOCK_PROCESS_CPUTIME_ID),
	     E(CLOCK_THREAD_CPUTIME_ID), E(CLOCK_MONOTONIC_RAW), E(CLOCK_REALTIME_COARSE),
	     E(CLOCK_MONOTONIC_COARSE), E(CLOCK_BOOTTIME), E(CLOCK_TAI)),
	ENUM("locale_category", ENUM_LIST,
	     E(LC_CTYPE), E(LC_NUMERIC), E(LC_TIME), E(LC_COLLATE), E(LC_MONETARY), E(LC_MESSAGES),
	     E(LC_ALL)),
	ENUM("prctl_option", ENUM_LIST,
	     E(PR_SET_PDEATHSIG), E(PR_GET_PDEATHSIG), E(PR_GET_DUMPABLE), E(PR_SET_DUMPABLE),
	     E(PR_SET_NAME), E(PR_GET_NAME), E(PR_GET_SECCOMP), E(PR_SET_SECCOMP),
	     E(PR_SET_CHILD_SUBREAPER), E(PR_SET_NO_NEW_PRIVS), E(PR_GET_NO_NEW_PRIVS)),
};
/* clang-format on */

const struct type *libc_type(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(types[i].name, name))
			return &types[i];
	return NULL;
}
