/* slots: the one unwind entry that covers every slot, which it knows by rip. */
#include <cet.h>

#include "arch/slot_room.h"
#include "arch/x86_64/runtime/layout.h"

#define RSP 7
#define RIP 16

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

.macro callers_sp
	.byte	DW_OP_breg(RSP)
	add_word_if DW_OP_lt, SLOT_CALL_AT
	add_word_if DW_OP_ge, SLOT_PUSH_WORD_AT
	add_word_if DW_OP_ge, SLOT_JUMP_AT
.endm

	slot_room 12, RSP, RIP

	.section .note.GNU-stack, "", @progbits
