/*
 * slots: the room for slots and sites, and the one unwind entry that covers every slot.
 *
 * They lie inside libmcount's image, where any unwinder finds the entry without being told.
 * Assemblers refuse CFI directives in .bss, so the entry is spelt out.
 */
#include <cet.h>

#include "arch/x86_64/runtime/layout.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_const4u 0x0c
#define DW_OP_const1s 0x09
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_shl 0x24
#define DW_OP_ge 0x2a
#define DW_OP_lt 0x2d
#define DW_OP_lit(number) (0x30 + (number))
#define DW_OP_breg(register) (0x70 + (register)), 0
#define DW_OP_deref_size 0x94
#define DW_EH_PE_pcrel_sdata4 0x1b
#define RSP 7
#define RIP 16

.macro object name, size
	.globl \name
	.hidden \name
	.type \name, @object
	.size \name, \size
\name:
	.skip \size
.endm

	.bss
	.p2align 12
.Lslots:
object arch_slots, (SITE_COUNT * SLOT_SIZE)
object arch_buckets, BUCKETS_SIZE
object arch_sites, (SITE_COUNT * SLOT_SIZE)

/* Pushes the address of a field of the slot's site. */
.macro site_field offset
	.byte	DW_OP_breg(RIP), DW_OP_const1s, -SLOT_SIZE, DW_OP_and, DW_OP_const4u
	.long	SLOT_TO_SITE + \offset
	.byte	DW_OP_plus
.endm

/* Adds a word if the offset in the slot compares so with `offset`. */
.macro add_word_if comparison, offset
	.byte	DW_OP_breg(RIP), DW_OP_lit(SLOT_SIZE - 1), DW_OP_and, DW_OP_lit(\offset), \comparison
	.byte	DW_OP_lit(3), DW_OP_shl, DW_OP_plus
.endm

.macro callers_rsp
	.byte	DW_OP_breg(RSP)
	add_word_if DW_OP_lt, SLOT_CALL_AT
	add_word_if DW_OP_ge, SLOT_PUSH_WORD_AT
	add_word_if DW_OP_ge, SLOT_JUMP_AT
.endm

	.section .eh_frame, "a", @progbits
	.p2align 3
.Lcie:
	.long	.Lcie_end - .Lcie - 4
	.long	0
	.byte	1
	.asciz	"zR"
	.uleb128 1
	.sleb128 -8
	.byte	RIP
	.uleb128 1
	.byte	DW_EH_PE_pcrel_sdata4
	.p2align 3, 0
.Lcie_end:
	.long	.Lfde_end - .Lcie_end - 4
	.long	. - .Lcie
	.long	.Lslots - .
	.long	SITE_COUNT * SLOT_SIZE
	.uleb128 0

	/* libgcc tells frames apart by their CFA, so this one lies the slot's rank above its rsp. */
	.byte	DW_CFA_def_cfa_expression, 2f - 1f
1:	callers_rsp
	site_field SITE_LINK_AT
	.byte	DW_OP_deref_size, 1, DW_OP_lit(7), DW_OP_and, DW_OP_plus
2:	.byte	DW_CFA_val_expression, RSP, 2f - 1f
1:	callers_rsp
2:	.byte	DW_CFA_expression, RIP, 2f - 1f
1:	site_field 0
2:	.p2align 3, 0
.Lfde_end:

	.section .note.GNU-stack, "", @progbits
