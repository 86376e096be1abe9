/*
 * handlers: the traced path. See arch/runtime.h.
 *
 * A stub arrives with x16 and x17 pushed and its serial in w17. A handler goes on at the stub's
 * tail, just before the hook's target, which pops them. The fast code never changes the flags.
 */
#include "arch/aarch64/runtime/common.h"
#include "arch/aarch64/runtime/layout.h"
#include "wire/event.h"

#define PAIR 16
#define BORROWED 48
#define NO_SLOT_BIT 28
#define HAS_PAYLOAD_BIT 29
#define MAY_RETRACT_BIT 30
#define ENDS_SCOPE_BIT 31

#if EVENT_NO_SLOT != 1 << NO_SLOT_BIT || EVENT_HAS_PAYLOAD != 1 << HAS_PAYLOAD_BIT || \
	RETURN_MAY_RETRACT != 1 << MAY_RETRACT_BIT || RETURN_ENDS_SCOPE != 1 << ENDS_SCOPE_BIT
#error "the bits of an event's word"
#endif

.macro function name, cfa=PAIR
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 6
\name:
	.cfi_startproc
	.cfi_def_cfa_offset \cfa
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro push_pair
	stp	x16, x17, [sp, -PAIR]!
	.cfi_adjust_cfa_offset PAIR
.endm

.macro pop_pair
	ldp	x16, x17, [sp], PAIR
	.cfi_adjust_cfa_offset -PAIR
.endm

.macro borrow
	stp	x0, x1, [sp, -BORROWED]!
	.cfi_adjust_cfa_offset BORROWED
	stp	x2, x3, [sp, 16]
	stp	x4, x5, [sp, 32]
.endm

.macro give_back
	ldp	x4, x5, [sp, 32]
	ldp	x2, x3, [sp, 16]
	ldp	x0, x1, [sp], BORROWED
	.cfi_adjust_cfa_offset -BORROWED
.endm

/* Loads a field of the thread's state into x0, or 0 if it has none. It changes x1, x2 and x4. */
.macro load_state field
	adrp	x0, arch_state_at
	ldr	x0, [x0, :lo12:arch_state_at]
	mrs	x1, tpidr_el0
	cbnz	x0, .Lthread_local\@
	add	x2, x1, x1, lsr 9
	lsr	x2, x2, 12
	and	x2, x2, THREAD_BUCKETS - 1
	adrp	x0, arch_thread_buckets
	add	x0, x0, :lo12:arch_thread_buckets
	add	x0, x0, x2, lsl 3
	sub	x0, x0, ENTRY_NEXT_AT
	adrp	x2, arch_id_at
	ldr	x2, [x2, :lo12:arch_id_at]
	ldr	w2, [x1, x2]
.Lnext_entry\@:
	ldr	x0, [x0, ENTRY_NEXT_AT]
	cbz	x0, .Lloaded\@
	ldr	x4, [x0]
	eor	x4, x4, x1
	cbnz	x4, .Lnext_entry\@
	ldr	w4, [x0, ENTRY_ID_WORD_AT]
	eor	w4, w4, w2
	cbnz	w4, .Lnext_entry\@
	mov	x1, ENTRY_STATE_AT
.Lthread_local\@:
	add	x0, x0, x1
	ldr	x0, [x0, \field]
.Lloaded\@:
.endm

/* Points x0 at the thread's cursor. */
.macro find_cursor slow
	load_state STATE_CURSOR_AT
	cbz	x0, \slow
.endm

/* Stores `new` at `place` if that holds `old`, and else goes to `otherwise`. It changes x4. */
.macro swap_if_same place, old, new, otherwise
9:	ldxr	x4, [\place]
	eor	x4, x4, \old
	cbnz	x4, \otherwise
	stxr	w4, \new, [\place]
	cbnz	w4, 9b
.endm

/*
 * Takes the last event back, if it is the entry of the call whose return word is in w3, or a tail
 * call's from it, and is young. Moving the cursor is the one step that decides; the cell is cleared
 * only if no signal's handler has written to it since. The clock is read for each event, so that a
 * thread which is held up here retracts one old event at most (see recorder/events/drain.c).
 */
.macro retract done, kept
	find_cursor \kept
1:	ldr	x2, [x0]
	and	x4, x2, 0xff00
	cbz	x4, \kept
	sub	x1, x2, EVENT_SIZE
	and	x4, x1, 0xff00
	cbz	x4, \kept
	ldr	x4, [x1, EVENT_TIME_HIGH_AT]
	add	x5, sp, BORROWED + PAIR
	eor	x4, x5, x4, lsr 16
	cbnz	x4, \kept
	ldr	x17, [x1, EVENT_WORD_AT - 4]
	lsr	x4, x17, 32
	and	w4, w4, ~EVENT_CALLS_NOTHING
	eor	w5, w4, w3
	eor	w5, w5, EVENT_CALL_WORD ^ EVENT_RETURN_WORD
	cbz	w5, 2f
	lsr	x4, x17, 32 + EVENT_KIND_SHIFT
	sub	w4, w4, EVENT_TAIL_CALL_WORD >> EVENT_KIND_SHIFT
	cbnz	w4, \kept
2:	isb
	mrs	x4, cntvct_el0
	ldr	x5, [x1]
	sub	x4, x4, x5
	and	x4, x4, (1 << 48) - 1
	adrp	x5, arch_short_ticks
	ldr	x5, [x5, :lo12:arch_short_ticks]
	ldr	x5, [x5]
	sub	x4, x4, x5
	tbz	x4, 63, \kept
	swap_if_same x0, x2, x1, \kept
	add	x1, x1, EVENT_WORD_AT - 4
	swap_if_same x1, x17, xzr, 3f
3:	tbnz	x17, 32 + NO_SLOT_BIT, 1b
	b	\done
.endm

/*
 * Writes an event with the word in w3, and leaves its address in x1. A signal between ldxr and
 * stxr makes the store fail, so the two reserve as one instruction would. The isb keeps the clock
 * from being read early. The stlr pairs with the recorder's acquire load of the event's word.
 */
.macro write_event slow, late
	find_cursor \slow
	isb
	mrs	x5, cntvct_el0
1:	ldxr	x1, [x0]
	and	x2, x1, 0xff00
	cbz	x2, \slow
	add	x2, x1, EVENT_SIZE
	stxr	w4, x2, [x0]
	cbnz	w4, 1b
	add	x4, sp, BORROWED + PAIR
	bfi	x5, x4, 48, 16
	str	x5, [x1]
	lsr	x4, x4, 16
	bfi	x4, x3, 32, 32
	add	x5, x1, 8
	stlr	x4, [x5]
	ldr	x4, [x0]
	eor	x4, x4, x2
	cbnz	x4, \late
.endm

/* A struct arch_registers, then the flags. */
#define FLAGS_AT 256
#define FRAME 272

.macro caller_saved operation
	\operation x0, x1, [sp]
	\operation x2, x3, [sp, 16]
	\operation x4, x5, [sp, 32]
	\operation x6, x7, [sp, 48]
	\operation x8, x9, [sp, 64]
	\operation x10, x11, [sp, 80]
	\operation x12, x13, [sp, 96]
	\operation x14, x15, [sp, 112]
	\operation x16, x17, [sp, 128]
	\operation x18, x19, [sp, 144]
.endm

/* Leaves the address of the registers in x0. */
.macro save_registers
	sub	sp, sp, FRAME
	.cfi_adjust_cfa_offset FRAME
	caller_saved stp
	stp	x20, x21, [sp, 160]
	stp	x22, x23, [sp, 176]
	stp	x24, x25, [sp, 192]
	stp	x26, x27, [sp, 208]
	stp	x28, x29, [sp, 224]
	add	x9, sp, FRAME + PAIR
	stp	x30, x9, [sp, 240]
	.cfi_rel_offset x30, 240
	mrs	x9, nzcv
	str	x9, [sp, FLAGS_AT]
	mov	x0, sp
.endm

.macro restore_registers
	ldr	x9, [sp, FLAGS_AT]
	msr	nzcv, x9
	caller_saved ldp
	ldr	x30, [sp, 240]
	.cfi_restore x30
	add	sp, sp, FRAME
	.cfi_adjust_cfa_offset -FRAME
.endm

.macro report_late
	save_registers
	mov	x0, x1
	adrp	x16, arch_callbacks + CALLBACK_LATE_AT
	ldr	x16, [x16, :lo12:arch_callbacks + CALLBACK_LATE_AT]
	blr	x16
	restore_registers
.endm

/* To the slot in x17, which calls x16. The slot's own unwind rule counts the pushed pair. */
.macro go_to_slot
	mov	x30, x17
	.cfi_adjust_cfa_offset -PAIR
	br	x17
	.cfi_adjust_cfa_offset PAIR
.endm

	.text

function arch_enter
	BTI_C
	borrow
	add	w0, w30, w17, lsl 3
	and	w0, w0, SITE_BUCKETS - 1
	adrp	x1, arch_sites
	sub	x2, x1, BUCKETS_SIZE
	ldr	w0, [x2, w0, uxtw 2]
.Lcompare:
	add	x16, x1, x0
	ldr	x2, [x16]
	ldp	w4, w3, [x16, SITE_SERIAL_AT]	/* and the call's word */
	eor	x2, x2, x30
	eor	w4, w4, w17
	orr	x2, x2, x4
	cbnz	x2, .Lnext_site
	write_event .Lenter_slow, .Lenter_late
.Lentered:
	sub	x17, x16, SLOT_TO_SITE / 2
	sub	x17, x17, SLOT_TO_SITE / 2
	ldr	x16, [x16, SITE_TARGET_AT]
	sub	x16, x16, STUB_TAIL_SIZE
	tbnz	w3, NO_SLOT_BIT, .Lwithout_slot
	give_back
	go_to_slot
	.cfi_adjust_cfa_offset BORROWED
.Lwithout_slot:
	give_back
	br	x16
	.cfi_adjust_cfa_offset BORROWED
.Lnext_site:
	ldr	w0, [x16, SITE_LINK_AT]
	and	w0, w0, -SLOT_SIZE
	cbnz	w0, .Lcompare
	b	.Lenter_slow
.Lenter_late:
	report_late
	b	.Lentered
.Lenter_slow:
	give_back
	b	arch_enter_slowly
end_function arch_enter

/* x30 lies in the slot. */
function arch_leave, 0
	push_pair
	borrow
	and	x16, x30, -SLOT_SIZE
	add	x16, x16, SLOT_TO_SITE / 2
	add	x16, x16, SLOT_TO_SITE / 2
	ldr	w3, [x16, SITE_RETURN_WORD_AT]
	lsr	w0, w3, HAS_PAYLOAD_BIT
	cbnz	w0, .Lleave_with_flags
.Lleave_plainly:
	write_event .Lleave_slow, .Lleave_late
.Lleft:
	give_back
.Lreturn:
	ldr	x30, [x16]
	pop_pair
	ret
	.cfi_adjust_cfa_offset BORROWED + PAIR
.Lleave_with_flags:
	tbnz	w3, HAS_PAYLOAD_BIT, .Lleave_slow
	tbz	w3, ENDS_SCOPE_BIT, .Lscope_is_kept
	load_state STATE_SCOPE_SP_AT
	add	x1, sp, BORROWED + PAIR
	sub	x1, x1, x0
	tbz	x1, 63, .Lleave_slow
	and	w3, w3, ~RETURN_ENDS_SCOPE
.Lscope_is_kept:
	tbz	w3, MAY_RETRACT_BIT, .Lleave_plainly
	and	w3, w3, ~RETURN_MAY_RETRACT
	retract	.Lleft, .Lleave_plainly
.Lleave_late:
	report_late
	b	.Lleft
.Lleave_slow:
	give_back
	save_registers
	mov	x1, x16
	bl	leave_slowly
	restore_registers
	b	.Lreturn
end_function arch_leave

function arch_enter_slowly
	BTI_C
	save_registers
	mov	w1, w17
	bl	enter_slowly
	restore_registers
	cbz	x17, 1f
	go_to_slot
1:	br	x16
end_function arch_enter_slowly

function arch_pass
	BTI_C
	borrow
	adrp	x0, arch_hook_pages
	add	x0, x0, :lo12:arch_hook_pages
	lsr	w1, w17, 16
	ldr	x0, [x0, x1, lsl 3]
	mov	w1, HOOK_SIZE
	and	w17, w17, 0xffff
	umaddl	x0, w17, w1, x0
	ldr	x16, [x0, HOOK_TARGET_AT]
	sub	x16, x16, STUB_TAIL_SIZE
	give_back
	br	x16
end_function arch_pass

/* Replaces a stub's tail for a target in C, whose address was pushed in place of x17. */
function pop_and_jump
	BTI_C
	pop_pair
	br	x17
end_function pop_and_jump

function arch_sample_stub, 0
	BTI_C
	push_pair
	mov	w17, 0
	b	arch_enter
end_function arch_sample_stub

function sample_entry
	BTI_C
	pop_pair
	.globl arch_sample_function
	.hidden arch_sample_function
	.type arch_sample_function, %function
arch_sample_function:
	BTI_C
	ret
end_function sample_entry

	PROTECTION_NOTES
