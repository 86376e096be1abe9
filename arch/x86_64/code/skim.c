/*
 * skim: the length and the few traits of an instruction that a scan needs.
 *
 * The tests compare it with capstone, on random bytes and on real libraries.
 */
#include "arch/x86_64/code/code.h"

/*
 * What follows each opcode:
 *   .  nothing         m  ModRM             B  ModRM, byte      Z  ModRM, word or dword
 *   b  byte            w  word              z  word or dword    v  word, dword or qword
 *   o  address         e  word and byte     f  ModRM, and for `test` an immediate
 *   j  short offset    J  near offset       x  invalid          W  ModRM, word
 *   p  is a prefix     r  is REX            2  opens map 0F     V  opens VEX or EVEX
 */
static const char one_byte_map[] = "mmmmbzxxmmmmbzx2"
				   "mmmmbzxxmmmmbzxx"
				   "mmmmbzpxmmmmbzpx"
				   "mmmmbzpxmmmmbzpx"
				   "rrrrrrrrrrrrrrrr"
				   "................"
				   "xxVmppppzZbB...."
				   "jjjjjjjjjjjjjjjj"
				   "BZxBmmmmmmmmmmmm"
				   "..........x....."
				   "oooo....bz......"
				   "bbbbbbbbvvvvvvvv"
				   "BBw.VVBZe.w..bx."
				   "mmmmxxx.mmmmmmmm"
				   "jjjjbbbbJJxj...."
				   "p.pp..ff......mm";

static const char two_byte_map[] = "mmmmx.....x.xm.B"
				   "mmmmmmmmmmmmmmmm"
				   "bbbbxxxxmmmmmmmm"
				   "......x.mxBxxxxx"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "BBBBmmm.mmmmmmmm"
				   "JJJJJJJJJJJJJJJJ"
				   "mmmmmmmmmmmmmmmm"
				   "...mBmmm...mBmmm"
				   "mmmmmmmmmmBmmmmm"
				   "mmBmBBBm........"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};
enum {
	RSP = 4,
	RBP = 5,
	NO_BASE = 16
}; /* as instructions number them */
enum {
	MAP_0F = 0x100,
	MAP_OTHER = 0x200
};

/* rbx and r12 to r15. rbp is left out, since it may be the frame pointer. */
#define CALLEE_SAVED (1 << 3 | 0xf << 12)

/* Prefixes end within the longest instruction; the longest ending follows them. */
#define READ_AHEAD 32

struct parts {
	const uint8_t *start, *at;
	unsigned opcode; /* with its map */
	uint8_t rex, modrm, base;
	bool word_sized, short_address, repeated, locked, segmented, has_f2;
	bool has_memory, has_index, relative;
	int32_t displacement;
	int64_t immediate;
};

static inline int64_t read_signed(struct parts *parts, unsigned size)
{
	uint64_t value;
	unsigned unused_bits = 64 - 8 * size;

	__builtin_memcpy(&value, parts->at, sizeof(value));
	parts->at += size;
	return (int64_t)(value << unused_bits) >> unused_bits;
}

static inline char read_prefixes(struct parts *parts)
{
	while (parts->at - parts->start < X86_MAX_INSTRUCTION) {
		uint8_t byte = *parts->at++;
		char shape = one_byte_map[byte];

		if (shape == 'r') {
			parts->rex = byte;
		} else if (shape == 'p') {
			parts->rex = 0;
			parts->word_sized |= byte == 0x66;
			parts->short_address |= byte == 0x67;
			parts->repeated |= byte == 0xf3;
			parts->has_f2 |= byte == 0xf2;
			parts->locked |= byte == 0xf0;
			parts->segmented |= byte == 0x64 || byte == 0x65;
		} else {
			parts->opcode = byte;
			return shape;
		}
	}
	return 'x';
}

/* VEX, EVEX and AMD's XOP. */
static inline char read_vector_opcode(struct parts *parts)
{
	const uint8_t *fields = parts->at;
	bool short_form = parts->opcode == 0xc5, evex = parts->opcode == 0x62;
	unsigned map = short_form ? 1 : fields[0] & (evex ? 7 : 31);

	parts->rex = short_form ? 0 : (~fields[0] >> 5) & (REX_B | REX_X);
	parts->at += short_form ? 1 : evex ? 3 : 2;
	parts->opcode = MAP_OTHER | *parts->at++;
	if (map == 1) {
		char shape = two_byte_map[parts->opcode & 0xff];

		return shape == 'B' || (parts->opcode & 0xff) == 0x77 ? shape : (char)'m';
	}
	if (map == 3 || map == 8)
		return 'B';
	if (map == 10)
		return 'Z';
	return map == 2 || map == 5 || map == 6 || map == 9 ? 'm' : 'x';
}

static inline char read_two_byte_opcode(struct parts *parts)
{
	uint8_t byte = *parts->at++;

	parts->opcode = MAP_0F | byte;
	if (byte == 0x38 || byte == 0x3a)
		parts->opcode = MAP_OTHER | *parts->at++;
	if (byte == 0x78 && *parts->at >= 0xc0 && (parts->word_sized || parts->has_f2))
		return 'W'; /* with a prefix, AMD's extrq or insertq */
	return two_byte_map[byte];
}

static inline void read_modrm(struct parts *parts, struct arch_instruction *out)
{
	parts->modrm = *parts->at++;

	unsigned mode = parts->modrm >> 6, base = parts->modrm & 7;

	if (mode == 3)
		return;
	parts->has_memory = true;
	parts->relative = mode == 0 && base == RBP;
	if (base == RSP) {
		uint8_t sib = *parts->at++;

		parts->has_index = (sib >> 3 & 7) != RSP || (parts->rex & REX_X);
		base = sib & 7;
	}
	parts->base = mode == 0 && base == RBP ? NO_BASE : base | (parts->rex & REX_B) << 3;
	out->field_at = (uint8_t)(parts->at - parts->start);
	if (mode || parts->base == NO_BASE)
		parts->displacement = (int32_t)read_signed(parts, mode == 1 ? 1 : 4);
}

static inline unsigned immediate_size(const struct parts *parts, char shape)
{
	unsigned full = parts->word_sized && !(parts->rex & REX_W) ? 2 : 4;

	switch (shape) {
	case 'b':
	case 'B':
	case 'j':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'J':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return parts->rex & REX_W ? 8 : full;
	case 'o':
		return parts->short_address ? 4 : 8;
	case 'f':
		return (parts->modrm >> 3 & 7) > 1 ? 0 : parts->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static inline void describe_memory(const struct parts *parts, uint64_t next,
				   struct arch_instruction *out)
{
	bool only_address = parts->opcode == 0x8d;

	if (parts->relative) {
		out->target = next + (uint64_t)(int64_t)parts->displacement;
		out->traits |= only_address ? TRAIT_TAKES_TARGET : TRAIT_USES_TARGET;
		if (parts->opcode == 0x8b && (parts->rex & REX_W))
			out->traits |= TRAIT_LOADS_POINTER;
		if (parts->short_address)
			out->traits |= TRAIT_UNCONVENTIONAL;
		return;
	}
	if (!out->constant && !parts->segmented)
		out->constant = (uint32_t)parts->displacement;
	out->relies_on = (uint16_t)((1U << parts->base) & CALLEE_SAVED);

	/* `lock or $0, (%rsp)` is a fence, and multi-byte nops name memory without using it. */
	if ((parts->base == RSP || parts->base == RBP) && !parts->has_index && !only_address &&
	    !parts->locked && parts->opcode != (MAP_0F | 0x1f) && parts->opcode < MAP_OTHER) {
		out->traits |= TRAIT_USES_FRAME;
		out->frame_register = parts->base == RSP ? X86_RSP : X86_RBP;
		out->frame_offset = parts->displacement;
	}
}

static inline void describe_pop(struct arch_instruction *out)
{
	out->stack_growth = -8;
	out->traits |= TRAIT_USES_FRAME;
	out->frame_register = X86_RSP;
	out->frame_offset = 0;
}

static inline void describe_opcode(const struct parts *parts, struct arch_instruction *out)
{
	unsigned extension = parts->modrm >> 3 & 7;
	bool wide_and_low = (parts->rex & (REX_W | REX_R | REX_B)) == REX_W;

	switch (parts->opcode) {
	case 0x50 ... 0x57:
		out->saves =
			(1U << ((parts->opcode & 7) | (parts->rex & REX_B) << 3)) & CALLEE_SAVED;
		out->stack_growth = 8;
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		out->stack_growth = 8;
		break;
	case 0x58 ... 0x5f:
	case 0x8f:
	case 0x9d:
		describe_pop(out);
		out->traits |=
			parts->opcode == 0x5d && !(parts->rex & REX_B) ? TRAIT_POPS_FRAME : 0;
		break;
	case 0x8b:
	case 0x8d:
		out->traits |= extension == RSP && !(parts->rex & REX_R) ? TRAIT_SETS_STACK : 0;
		break;
	case 0xc9:
		out->traits |= TRAIT_SETS_STACK;
		break;
	case 0x81:
	case 0x83:
		if (wide_and_low && (parts->modrm == 0xec || parts->modrm == 0xc4))
			out->stack_growth = (int32_t)(parts->modrm == 0xec ? parts->immediate
									   : -parts->immediate);
		break;
	case 0x89:
		if (wide_and_low && parts->modrm == 0xe5)
			out->traits |= TRAIT_MAKES_FRAME;
		if (!parts->has_memory && (parts->modrm & 7) == RSP && !(parts->rex & REX_B))
			out->traits |= TRAIT_SETS_STACK;
		if (parts->has_memory)
			out->saves = (1U << (extension | (parts->rex & REX_R) << 1)) & CALLEE_SAVED;
		break;
	case 0x90:
		out->traits |= !(parts->rex & REX_B) && !parts->repeated ? TRAIT_FILLER : 0;
		break;
	case MAP_0F | 0x1f:
		out->traits |= TRAIT_FILLER;
		break;
	case MAP_0F | 0x1e:
		out->traits |= parts->repeated && parts->modrm == 0xfa ? TRAIT_LANDING_PAD : 0;
		break;
	case 0xcc: /* a breakpoint handler may go on after it */
		out->traits |= TRAIT_FILLER;
		break;
	case 0xf4:
	case MAP_0F | 0x0b:
		out->flow = FLOW_TRAP;
		break;
	case 0xc2:
	case 0xca:
	case 0xcb:
	case 0xcf:
		out->traits |= TRAIT_UNCONVENTIONAL;
		out->flow = FLOW_RETURN;
		break;
	case 0xc3:
		out->flow = FLOW_RETURN;
		break;
	case 0xff:
		if (extension >= 2 && extension <= 5)
			out->flow = extension < 4 ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
		out->traits |= extension == 3 || extension == 5 ? TRAIT_UNCONVENTIONAL : 0;
		out->stack_growth = extension == 6 ? 8 : 0;
		break;
	default:
		break;
	}
}

static inline bool skim_unbounded(const uint8_t *code, uint64_t address,
				  struct arch_instruction *out)
{
	struct parts parts = { .start = code, .at = code };
	char shape = read_prefixes(&parts);

	*out = (struct arch_instruction){ .opcode_at = (uint8_t)(parts.at - code - 1) };
	if (shape == '2') {
		shape = read_two_byte_opcode(&parts);
	} else if (shape == 'V' || (parts.opcode == 0x8f && (*parts.at & 0x38))) {
		shape = read_vector_opcode(&parts);
		out->traits = TRAIT_VECTOR;
	}
	if (shape == 'x')
		return false;
	if (shape == 'm' || shape == 'B' || shape == 'W' || shape == 'Z' || shape == 'f')
		read_modrm(&parts, out);

	unsigned size = immediate_size(&parts, shape);

	if (size)
		parts.immediate = read_signed(&parts, size);
	out->size = (uint8_t)(parts.at - code);

	bool xbegin = parts.opcode == 0xc7 && parts.modrm == 0xf8;

	if (shape == 'j' || shape == 'J' || xbegin) {
		out->flow = parts.opcode == 0xe8                           ? FLOW_CALL
			    : parts.opcode == 0xe9 || parts.opcode == 0xeb ? FLOW_JUMP
									   : FLOW_BRANCH;
		out->traits = size == 4 ? 0 : TRAIT_SHORT_REACH;
		out->field_at = (uint8_t)(out->size - size);
		out->target = address + out->size + (uint64_t)parts.immediate;
		return true;
	}
	if (size >= 4)
		out->constant = (uint64_t)parts.immediate;
	if (parts.has_memory)
		describe_memory(&parts, address + out->size, out);
	describe_opcode(&parts, out);
	return true;
}

bool x86_skim(const uint8_t *code, size_t room, uint64_t address, struct arch_instruction *out)
{
	uint8_t padded[READ_AHEAD + sizeof(uint64_t)];

	if (unlikely(room < sizeof(padded))) {
		for (size_t i = 0; i < sizeof(padded); i++)
			padded[i] = i < room ? code[i] : 0;
		code = padded;
	}
	return skim_unbounded(code, address, out) && out->size <= MIN(room, X86_MAX_INSTRUCTION);
}
