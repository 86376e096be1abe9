/*
 * arch: everything about machine code that the scan and libmcount need to know.
 *
 * A struct arch_cpu describes one CPU, and works on any host; ARCH_HOST is the host's own. Its
 * functions are freestanding. They take a buffer and, apart from it, the address at which the code
 * runs, so the recorder can try on a file exactly what libmcount will do in memory.
 *
 * What only the host's CPU is asked comes from its folder: the ARCH_ constants and the inline
 * functions from its cpu.h, and the functions that the headers in arch/ declare from its sources.
 */
#pragma once

#include "arch/cpus.h"

/* Skimming: a fast, shallow look at one instruction. */

enum arch_flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_BRANCH, /* conditional */
	FLOW_JUMP,   /* this and the rest never reach the next instruction */
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

enum arch_trait {
	TRAIT_FILLER = 1 << 0,         /* what assemblers pad with */
	TRAIT_LANDING_PAD = 1 << 1,    /* indirect branches must find it in place */
	TRAIT_SHORT_REACH = 1 << 2,    /* a direct branch that only reaches `short_reach` */
	TRAIT_USES_TARGET = 1 << 3,    /* accesses memory at `target`, relative to itself */
	TRAIT_TAKES_TARGET = 1 << 4,   /* computes the address `target`, relative to itself */
	TRAIT_LOADS_POINTER = 1 << 5,  /* with USES_TARGET: copies a word into a register */
	TRAIT_USES_FRAME = 1 << 6,     /* accesses memory at `frame_offset` from `frame_register` */
	TRAIT_MAKES_FRAME = 1 << 7,    /* copies the stack pointer to the frame pointer */
	TRAIT_UNCONVENTIONAL = 1 << 8, /* a C compiler would not emit it */
	TRAIT_VECTOR = 1 << 9,         /* in an encoding that capstone may not know */

	/* Where a call leaves its return address in a link register. */
	TRAIT_READS_LINK = 1 << 10, /* other than to save it in the frame or to return */
	TRAIT_SETS_LINK = 1 << 11,
	TRAIT_READS_RETURN = 1 << 12, /* its only use is to read the return address */

	/* Where `stack_growth` is given. */
	TRAIT_POPS_FRAME = 1 << 13, /* pops the frame pointer */
	TRAIT_SETS_STACK = 1 << 14, /* gives the stack pointer a value from elsewhere */
};

struct arch_instruction {
	uint64_t target;   /* of a direct branch or call, or see the traits */
	uint64_t constant; /* an operand that would be an address in code at a fixed address */
	int32_t frame_offset;
	int32_t stack_growth;
	uint16_t traits;
	uint16_t saves, relies_on; /* masks of callee-saved registers: stored, used as an address */
	uint8_t size, flow, frame_register;
	uint8_t opcode_at, field_at; /* where the opcode and the relative offset begin */
};

static inline bool arch_flow_ends(enum arch_flow flow)
{
	return flow >= FLOW_JUMP;
}

static inline bool arch_flow_is_direct(enum arch_flow flow)
{
	return flow == FLOW_CALL || flow == FLOW_BRANCH || flow == FLOW_JUMP;
}

static inline bool arch_flow_is_call(enum arch_flow flow)
{
	return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
}

/* Decoding in full, where that takes capstone. A decoder is for one thread. */

struct arch_decoder {
	size_t handle;
	struct cs_insn *instruction;
	uint64_t known_plain[256]; /* prologues repeat: short instructions already decoded */
};

/* Moving instructions. */

#define ARCH_MAX_MOVED 160 /* bytes of original code */

/* Enough for the worst case, a run of two-byte indirect calls. */
#define ARCH_MOVED_ROOM(size) ((size)*16 + 32)
#define ARCH_MARKS_ROOM(size) ((size)*2 + 4)

/* From `moved` on, the copy stands for `original`, with `pushed` more bytes on the stack. */
struct arch_mark {
	uint16_t moved;
	uint8_t original, pushed;
};

/* The hooks that a copy of Go's code gets. Each leads through a pointer near the copy. */
struct arch_go_move {
	uint8_t point; /* these two are as in struct plan_patch */
	uint16_t tail_calls;
	bool hooks_exits;
	uint64_t point_pointer, exit_pointer;
	uint32_t point_word, exit_word, serial, counter;
};

struct arch_move {
	const uint8_t *code; /* the bytes at `from`, with those from `entry` on before them */
	uint64_t from, to;
	uint64_t entry;     /* the function's start: `from`, or its landing pad just before */
	size_t size;        /* whole instructions */
	size_t overwritten; /* how many bytes at `from` will no longer be there */
	uint8_t *out;       /* ARCH_MOVED_ROOM(size) bytes */
	struct arch_mark *marks;
	const struct arch_go_move *go; /* or NULL */

	size_t out_size, mark_count;
	bool fakes_call; /* it pushes a return address, which a shadow stack would refuse */
};

/* Where the copy of the instruction at `original` begins, or 0. */
uint64_t arch_moved_address(const struct arch_move *move, uint64_t original);

/* What an instruction does with the condition flags. */
enum flags_use {
	FLAGS_UNKNOWN, /* it may read them */
	FLAGS_UNREAD,
	FLAGS_REPLACED, /* it reads none, and leaves none as it was */
};

/* What is known of a register at a system call. */
struct arch_value {
	enum {
		VALUE_IS_UNKNOWN,
		VALUE_IS_CONSTANT,
		VALUE_IS_FIRST_ARGUMENT, /* of the function */
	} kind;
	uint64_t constant;
};

struct arch_system_call {
	struct arch_value number, first_argument;
};

/* What Go's compiler makes on a CPU. The functions take an instruction that has been skimmed. */
struct arch_go_code {
	bool (*checks_stack)(const uint8_t *code, size_t size); /* a branch follows */
	bool (*loads_goroutine)(const uint8_t *code);           /* into its register */
	bool (*jumps_by_table)(const uint8_t *code, const struct arch_instruction *jump);

	/* For arguments and results. The first are by DWARF's numbers. */
	uint8_t integer_registers[16], integer_register_count, float_register_count;
};

struct stub_writer;

/* A CPU. */

struct arch_cpu {
	const char *name;

	/* How ELF and the kernel name it. */
	uint16_t elf_machine;
	uint8_t elf_class; /* its word size */
	uint32_t jump_slot_relocation, global_data_relocation;
	uint32_t relative_relocation, ifunc_relocation, thread_offset_relocation;
	uint32_t audit_arch; /* in a seccomp filter's input */

	/* What a scan needs of its ABI. Arguments and results are in arch/abi.h. */
	uint8_t call_pushes;    /* how many bytes a call leaves on the stack */
	uint8_t stack_register; /* by DWARF's number */

	/* Its numbers for the system calls that need taps; 0 if it has no such call. */
	struct {
		uint16_t execve, clone, clone3, fork, vfork, prctl;
	} system_calls;
	uint32_t system_call_code; /* the instruction that makes one */
	uint8_t system_call_size;
	uint64_t signal_return_code; /* which unwinders compare with, to know a signal's frame */

	/* The sizes of what its writers write. */
	uint8_t jump_size, hop_size; /* a hop is a shorter jump; 0 if there is none */
	uint8_t forwarder_size;      /* at most */
	uint8_t stub_entry_at;       /* where a direct branch enters a stub, past its landing pad */
	uint32_t short_reach;        /* of a hop or a short branch, from its end */

	/* False if the bytes are no instruction. */
	bool (*skim)(const uint8_t *code, size_t room, uint64_t address,
		     struct arch_instruction *out);

	bool (*open_decoder)(struct arch_decoder *decoder);
	void (*close_decoder)(struct arch_decoder *decoder);

	/* For TRAIT_LOADS_POINTER: whether what a function loads at `load` is only ever called. */
	bool (*pointer_is_only_called)(struct arch_decoder *decoder, const uint8_t *function,
				       size_t size, size_t load);

	/*
	 * The same for a retpoline, or NULL if the CPU has none. `code` starts with the load. True
	 * if the rest of it leaves the pointer alone, and `thunk` returns to that pointer.
	 */
	bool (*pointer_goes_to_thunk)(struct arch_decoder *decoder, const uint8_t *code,
				      size_t size, const uint8_t *thunk, size_t room);

	/*
	 * In place of those two, for a CPU that loads a pointer in several instructions: the GOT
	 * slot whose value the indirect branch at `at` takes on every path, or 0.
	 */
	uint64_t (*slot_in_register)(const uint8_t *function, size_t size, uint64_t address,
				     size_t at);

	/*
	 * For one instruction, in a reading from a function's start: updates what the registers of
	 * a system call hold. True if it makes that call.
	 */
	bool (*follow_system_call)(struct arch_decoder *decoder, const uint8_t *code, size_t size,
				   struct arch_system_call *call);

	/* Whether this code seems to build or to contain the value. */
	bool (*uses_constant)(const uint8_t *code, size_t size, uint64_t value);

	/*
	 * Writes code for address `to` that may be called through a pointer, does what the original
	 * does and then goes on after it. Branches among the moved instructions stay among them.
	 */
	bool (*move_code)(struct arch_decoder *decoder, struct arch_move *move);

	/* These write code at `out`, to run at `address`. The target must be within reach. */
	void (*write_jump)(uint8_t *out, uint64_t address, uint64_t target);
	void (*write_hop)(uint8_t *out, uint64_t address, uint64_t target); /* if there is one */

	/* A forwarder and a stub may be called through a pointer. A forwarder jumps to or through
	 * `target`. */
	void (*write_forwarder)(uint8_t *out, uint64_t address, uint64_t target,
				bool through_pointer);
	void (*generate_stub)(struct stub_writer *writer); /* see arch/stub.h */

	/* For an instruction that `skim` has read. NULL if stubs never change the flags. */
	enum flags_use (*flags_use)(const uint8_t *code,
				    const struct arch_instruction *instruction);

	/*
	 * Makes a direct branch, or a call, jump or load that goes through a pointer, lead to
	 * `target`, in place. `code` has room for the CPU's longest instruction. False, with
	 * nothing changed, if it is none of these or cannot reach.
	 */
	bool (*redirect)(uint8_t *code, uint64_t address, uint64_t target);

	const struct arch_go_code *go; /* NULL if Go's code cannot be hooked */
};

/* NULL for a CPU that is not supported. */
const struct arch_cpu *arch_cpu_of(uint16_t elf_machine);

/* Code in a process of the host's CPU. */

/* After code has been written, and before it runs. */
void arch_sync_code(const void *start, size_t size);

/* What to add to PROT_EXEC for a file whose ARCH_GUARD_PROPERTY has ARCH_GUARD_BIT. Needs libc. */
int arch_guard_protection(void);

/* What lies at a return address. */

enum arch_origin {
	ORIGIN_CALL,
	ORIGIN_SIGNAL,  /* the code by which a signal handler returns to the kernel */
	ORIGIN_MADE_UP, /* no call precedes it: someone built this stack by hand */
};

/* `before` and `after` say how many bytes around `code` may be read. */
enum arch_origin arch_origin_of(const uint8_t *code, size_t before, size_t after);
