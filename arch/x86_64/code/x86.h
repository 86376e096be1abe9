/* x86: the sizes and register numbers of x86-64, on whatever host. */
#pragma once

#define X86_MAX_INSTRUCTION 15
#define X86_JUMP_SIZE 5
#define X86_HOP_SIZE 2
#define X86_FORWARDER_SIZE 10
#define X86_CALL_PUSHES 8

/* DWARF's register numbers. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_GENERAL_REGISTERS = 16,
	X86_RIP = 16,
};
