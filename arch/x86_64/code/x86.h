/* x86: the sizes, register numbers and opcodes of x86-64, on any host. */
#pragma once

#define X86_NAME "x86-64"

#define X86_MAX_INSTRUCTION 15
#define X86_LANDING_PAD_SIZE 4
#define X86_JUMP_SIZE 5
#define X86_HOP_SIZE 2
#define X86_FORWARDER_SIZE 10
#define X86_CALL_PUSHES 8

/* By DWARF's numbers, which are not those in instructions. */
enum x86_register {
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
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_GENERAL_REGISTERS,
	X86_RIP = X86_GENERAL_REGISTERS,
};

enum x86_opcode {
	X86_OPCODE_ESCAPE = 0x0f, /* a second byte follows */
	X86_OPCODE_FS_PREFIX = 0x64,
	X86_OPCODE_ADDRESS_SIZE_PREFIX = 0x67,
	X86_OPCODE_PUSH_CONSTANT = 0x68,
	X86_OPCODE_SHORT_BRANCH = 0x70, /* plus one of 16 conditions */
	X86_OPCODE_EXCHANGE = 0x87,
	X86_OPCODE_LEA = 0x8d,
	X86_OPCODE_POP_MEMORY = 0x8f,
	X86_OPCODE_EXCHANGE_WITH_RAX = 0x90, /* plus a register */
	X86_OPCODE_MOVE_CONSTANT = 0xb8,     /* plus a register */
	X86_OPCODE_STORE_CONSTANT = 0xc7,
	X86_OPCODE_COUNTING_BRANCH = 0xe0, /* loopne, and then loope, loop and jrcxz */
	X86_OPCODE_CALL = 0xe8,
	X86_OPCODE_JUMP = 0xe9,
	X86_OPCODE_SHORT_JUMP = 0xeb,
	X86_OPCODE_INDIRECT = 0xff, /* ModRM holds an x86_indirect */
};

enum x86_indirect {
	X86_INDIRECT_CALL = 2,
	X86_INDIRECT_JUMP = 4,
	X86_INDIRECT_PUSH = 6,
};
