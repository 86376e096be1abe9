#include "arch/remote.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#ifndef SYS_epoll_wait
#define SYS_epoll_wait SYS_epoll_pwait /* newer CPUs have only that */
#endif

bool system_call_fails_on_stop(uint64_t number)
{
	enum {
		IO_URING_ENTER = 426,
		EPOLL_PWAIT2 = 441
	}; /* older headers lack them */
	static const uint16_t numbers[] = {
		SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_semop,
		SYS_semtimedop, SYS_io_getevents, IO_URING_ENTER, SYS_accept,          SYS_accept4,
		SYS_read,       SYS_readv,        SYS_recvfrom,   SYS_recvmsg,         SYS_recvmmsg,
		SYS_write,      SYS_writev,       SYS_sendto,     SYS_sendmsg,         SYS_connect,
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (number == numbers[i])
			return true;
	return false;
}

bool system_call_waits_for_lock(uint64_t number, uint64_t second, uint64_t third)
{
	const uint32_t contended = 2; /* the value on which libc's locks wait */

	return number == SYS_futex && (second & FUTEX_CMD_MASK) == FUTEX_WAIT &&
	       (uint32_t)third == contended;
}
