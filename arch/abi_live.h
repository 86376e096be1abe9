/*
 * abi_live: reads what no saved register holds. For the traced path, which leaves vector and
 * floating-point registers alone, so that they still have the program's values.
 *
 *	abi_read_vector(number, out)	16 bytes of an argument register
 *	abi_read_extended(number, out)	ABI_EXTENDED_SIZE bytes; false if the register is empty
 *	abi_read_cpu(&cpu)		false if it takes a system call
 *	abi_read_counter(index)		a performance counter that the kernel has opened to us
 */
#pragma once

#include "arch/arch.h"

#if defined(__x86_64__)
#include "arch/x86_64/abi_live.h"
#else
#include "arch/aarch64/abi_live.h"
#endif
