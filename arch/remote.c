#include "arch/remote.h"

#include <linux/futex.h>

bool system_call_fails_on_stop(uint64_t number)
{
	static const uint16_t numbers[] = {
		SYS_epoll_wait, SYS_epoll_pwait, CALL_EPOLL_PWAIT2, SYS_rt_sigtimedwait,
		SYS_semop,      SYS_semtimedop,  SYS_io_getevents,  CALL_IO_URING_ENTER,
		SYS_accept,     SYS_accept4,     SYS_read,          SYS_readv,
		SYS_preadv2,    SYS_recvfrom,    SYS_recvmsg,       SYS_recvmmsg,
		SYS_write,      SYS_writev,      SYS_pwritev2,      SYS_sendto,
		SYS_sendmsg,    SYS_sendmmsg,    SYS_connect,       SYS_sendfile,
		SYS_splice,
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
