/*
 * slot_room: for each CPU's slots.S, the room for slots and sites and its one unwind entry.
 *
 * They lie inside libmcount's image, where any unwinder finds the entry without being told.
 * Assemblers refuse CFI directives in .bss, so the entry is spelt out. It takes two macros, which
 * each push a value: `callers_sp`, and `site_field offset` for an address in the slot's site.
 */
#pragma once

#include "arch/layout.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0c
#define DW_OP_const8u 0x0e
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_shl 0x24
#define DW_OP_ge 0x2a
#define DW_OP_lt 0x2d
#define DW_OP_lit(number) (0x30 + (number))
#define DW_OP_breg(register) (0x70 + (register)), 0
#define DW_OP_deref_size 0x94
#define DW_EH_PE_pcrel_sdata4 0x1b

// clang-format off
.macro object name, size
	.globl \name
	.hidden \name
	.type \name, %object
	.size \name, \size
\name:
	.skip \size
.endm

.macro slot_room page_bits, sp, return_column
	.bss
	.p2align \page_bits
.Lslots:
	object arch_slots, (SITE_COUNT * SLOT_SIZE)
	object arch_buckets, BUCKETS_SIZE
	object arch_sites, (SITE_COUNT * SLOT_SIZE)

	.section .eh_frame, "a", %progbits
	.p2align 3
.Lcie:
	.long	.Lcie_end - .Lcie - 4
	.long	0
	.byte	1
	.asciz	"zR"
	.uleb128 1
	.sleb128 -8
	.byte	\return_column
	.uleb128 1
	.byte	DW_EH_PE_pcrel_sdata4
	.p2align 3, 0
.Lcie_end:
	.long	.Lfde_end - .Lcie_end - 4
	.long	. - .Lcie
	.long	.Lslots - .
	.long	SITE_COUNT * SLOT_SIZE
	.uleb128 0

	/* libgcc tells frames apart by their CFA, so this one lies the slot's rank above its sp. */
	.byte	DW_CFA_def_cfa_expression, 2f - 1f
1:	callers_sp
	site_field SITE_LINK_AT
	.byte	DW_OP_deref_size, 1, DW_OP_lit(7), DW_OP_and, DW_OP_plus
2:	.byte	DW_CFA_val_expression, \sp, 2f - 1f
1:	callers_sp
2:	.byte	DW_CFA_expression, \return_column, 2f - 1f
1:	site_field 0
2:	.p2align 3, 0
.Lfde_end:
.endm
		     // clang-format on
