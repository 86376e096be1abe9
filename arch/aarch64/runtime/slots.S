/*
 * slots: the one unwind entry that covers every slot.
 *
 * An unwinder cannot ask for the pc here, but x30 always lies in the slot: at its start while x16
 * and x17 are pushed, and after the call from then on. A callee may have saved it signed.
 */
#include "arch/aarch64/runtime/common.h"
#include "arch/aarch64/runtime/layout.h"
#include "arch/slot_room.h"

#define LR 30
#define SP 31

.macro site_field offset
	.byte	DW_OP_breg(LR), DW_OP_const8u
	.quad	(1 << ADDRESS_BITS) - SLOT_SIZE
	.byte	DW_OP_and, DW_OP_const4u
	.long	SLOT_TO_SITE + \offset
	.byte	DW_OP_plus
.endm

.macro callers_sp
	.byte	DW_OP_breg(SP), DW_OP_breg(LR), DW_OP_lit(SLOT_SIZE - 1), DW_OP_and
	.byte	DW_OP_lit(SLOT_RETURN_AT), DW_OP_lt, DW_OP_lit(4), DW_OP_shl, DW_OP_plus
.endm

	slot_room 16, SP, LR

	PROTECTION_NOTES
