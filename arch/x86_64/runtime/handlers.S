/*
 * handlers: the traced path. See arch/runtime.h.
 *
 * A stub or a slot arrives with one word pushed above the return address. The fast code keeps what
 * it borrows in the red zone, which is free at a function's entry and return, and which a signal
 * handler leaves alone. So rsp stands still, and one unwind rule holds throughout.
 */
#include <cet.h>

#include "arch/x86_64/runtime/frames.inc"
#include "arch/x86_64/runtime/layout.h"
#include "wire/event.h"

/* Each register lies at its DWARF number, by which a recipe finds it. */
#define SAVED_AT -80
#define SAVED_RAX SAVED_AT + 0 * 8(%rsp)
#define SAVED_RDX SAVED_AT + 1 * 8(%rsp)
#define SAVED_RCX SAVED_AT + 2 * 8(%rsp)
#define SAVED_FLAGS SAVED_AT + 3 * 8(%rsp)
#define SAVED_RSI SAVED_AT + 4 * 8(%rsp)
#define SAVED_RDI SAVED_AT + 5 * 8(%rsp)
#define NEXT_AT SAVED_AT + 6 * 8
#define WORD_AT (SAVED_AT+7*8)
#define SAVED_R8 SAVED_AT + 8 * 8(%rsp)
#define SAVED_R9 SAVED_AT + 9 * 8(%rsp)
#define SAVED_R10 SAVED_AT - 1 * 8(%rsp)
#define SAVED_R11 SAVED_AT - 2 * 8(%rsp)
#define RED_ZONE 128

#define RETURN_FLAGS (EVENT_HAS_PAYLOAD | RETURN_MAY_RETRACT | RETURN_ENDS_SCOPE)

/* Leaves the flags in ax. pushf and popf would cost as much as all the rest. */
.macro borrow_lightly
	mov	%rax, SAVED_RAX
	mov	%rdx, SAVED_RDX
	mov	%rcx, SAVED_RCX
	mov	%rdi, SAVED_RDI
	lahf
	seto	%al
.endm

.macro give_back_lightly
	add	$0x7f, %al			/* overflows if al is 1 */
	sahf
	mov	SAVED_RAX, %rax
	mov	SAVED_RDX, %rdx
	mov	SAVED_RCX, %rcx
	mov	SAVED_RDI, %rdi
.endm

.macro borrow_the_rest
	mov	%eax, SAVED_FLAGS
	mov	%rsi, SAVED_RSI
.endm

.macro borrow
	borrow_lightly
	borrow_the_rest
.endm

.macro give_back
	mov	SAVED_FLAGS, %eax
	mov	SAVED_RSI, %rsi
	give_back_lightly
.endm

.macro borrow_for_recipe
	mov	%r8, SAVED_R8
	mov	%r9, SAVED_R9
.endm

.macro give_back_for_recipe
	mov	SAVED_R8, %r8
	mov	SAVED_R9, %r9
.endm

.macro pop_and instruction:vararg
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	\instruction
	.cfi_adjust_cfa_offset 8
.endm

/* Leaves the site's word in ecx, and at NEXT_AT where to go on. */
.macro find_site name
	mov	8(%rsp), %rdx
	mov	(%rsp), %ecx
	lea	(%rdx,%rcx,8), %ecx
	movzwl	%cx, %ecx
	lea	arch_sites(%rip), %rdi
	mov	-BUCKETS_SIZE(%rdi,%rcx,4), %ecx
\name\()_compare:
	add	%rcx, %rdi
	cmp	%rdx, (%rdi)
	jne	\name\()_next_site
	mov	(%rsp), %ecx
	cmp	%ecx, SITE_SERIAL_AT(%rdi)
	jne	\name\()_next_site
	mov	SITE_CALL_WORD_AT(%rdi), %ecx
	lea	-SLOT_TO_SITE(%rdi), %rdx
	test	$EVENT_NO_SLOT, %ecx
	cmovnz	SITE_TARGET_AT(%rdi), %rdx
	mov	%rdx, NEXT_AT(%rsp)
.endm

/* The rare part of find_site. It falls through if there is no such site. */
.macro follow_link name
\name\()_next_site:
	mov	SITE_LINK_AT(%rdi), %ecx
	lea	arch_sites(%rip), %rdi
	and	$-SLOT_SIZE, %ecx
	jnz	\name\()_compare
.endm

/* Loads a field of the thread's state into rdi. It changes rcx and rdx, and look_up has the rest. */
.macro load_state name, field
	mov	arch_state_at(%rip), %rdi
	test	%rdi, %rdi
	jz	.L\name\()_look_up
	mov	%fs:\field(%rdi), %rdi
.L\name\()_loaded:
.endm

/* Points rdi at the thread's entry in the table, or goes to `none` with rdi zero. */
.macro find_entry none
	mov	%fs:0, %rdx
	mov	%rdx, %rcx
	shr	$9, %rcx
	add	%edx, %ecx
	shr	$12, %ecx
	and	$THREAD_BUCKETS - 1, %ecx
	lea	arch_thread_buckets(%rip), %rdi
	mov	(%rdi,%rcx,8), %rdi
	mov	arch_id_at(%rip), %rcx
	mov	%fs:(%rcx), %ecx
1:	test	%rdi, %rdi
	jz	\none
	cmp	%rdx, (%rdi)
	jne	2f
	cmp	%ecx, ENTRY_ID_WORD_AT(%rdi)
	jne	2f
.endm

/* The rare part of find_entry. */
.macro next_entry
2:	mov	ENTRY_NEXT_AT(%rdi), %rdi
	jmp	1b
.endm

.macro look_up name, field
	.p2align 4
.L\name\()_look_up:
	find_entry .L\name\()_loaded
	mov	ENTRY_STATE_AT + \field(%rdi), %rdi
	jmp	.L\name\()_loaded
	next_entry
.endm

/* Points rdi at the thread's cursor. */
.macro find_cursor name, slow
	load_state \name, STATE_CURSOR_AT
	test	%rdi, %rdi
	jz	\slow
.endm

/* Points rcx at a cell. */
.macro reserve full
	mov	$EVENT_SIZE, %ecx
	xadd	%rcx, (%rdi)
	test	$0xff00, %ecx
	jz	\full
.endm

.macro check_order late
	add	$EVENT_SIZE, %rcx
	cmp	%rcx, (%rdi)
	jne	\late
.endm

/*
 * Writes an event with the word in esi. The clock is read first, so the cell is unfinished only
 * briefly. x86 keeps stores in order, so that of the word is the release of wire/event.h.
 */
.macro write_event name, slow, full, late
	find_cursor \name, \slow
	rdtsc
	reserve	\full
	mov	%eax, (%rcx)
	mov	%edx, EVENT_TIME_HIGH_AT(%rcx)
	lea	8(%rsp), %rax
	mov	%rax, EVENT_SP_AT(%rcx)
	mov	%esi, EVENT_WORD_AT(%rcx)
	check_order \late
.endm

/* The same without a time, and with the word in memory. */
.macro write_untimed name, word, slow, full, late
	find_cursor \name, \slow
	reserve	\full
	lea	8(%rsp), %rdx
	mov	%rdx, EVENT_SP_AT(%rcx)
	mov	\word, %edx
	mov	%edx, EVENT_WORD_AT(%rcx)
	check_order \late
.endm

/* Loads into r8 a recipe of the hook whose serial is at `serial_at` on the stack. */
.macro load_recipe serial_at, field
	movzwl	\serial_at + 2(%rsp), %eax
	lea	arch_hook_pages(%rip), %r8
	mov	(%r8,%rax,8), %r8
	movzwl	\serial_at(%rsp), %eax
	imul	$HOOK_SIZE, %eax
	mov	\field(%r8,%rax), %r8
.endm

/* As write_event, with the payload that the recipe in r8 describes, in the steps of a draft. */
.macro write_with_registers name, slow, late
	find_cursor \name, \slow
	rdtsc
	mov	%eax, %r9d
	mov	(%rdi), %rax
	test	$0xff00, %eax
	jz	\slow
	movzbl	%r8b, %ecx
	add	%ax, %cx			/* carries if the event would end its block */
	jc	\slow
	movzbl	%r8b, %ecx
	add	%rax, %rcx
	cmpxchg	%rcx, (%rdi)
	jne	\slow

	/* Storing sp clears half of the word, so the mark comes after it. */
	mov	%r9d, (%rax)
	mov	%edx, EVENT_TIME_HIGH_AT(%rax)
	lea	8(%rsp), %rdx
	mov	%rdx, EVENT_SP_AT(%rax)
	mov	%rcx, %r9
	sub	%eax, %ecx
	shr	$4, %ecx
	lea	EVENT_PENDING_WORD(%rcx), %edx
	mov	%edx, EVENT_WORD_AT(%rax)
	mov	%ecx, EVENT_PAYLOAD_CELLS_AT(%rax)
	shr	$8, %r8
	movzbl	%r8b, %ecx
	mov	%ecx, EVENT_PAYLOAD_SIZE_AT(%rax)
	lea	EVENT_PAYLOAD_BYTES_AT(%rax), %rdx
	shr	$8, %r8
1:	mov	%r8d, %ecx
	and	$15, %ecx
	mov	SAVED_AT(%rsp,%rcx,8), %rcx
	mov	%rcx, (%rdx)
	movzbl	%r8b, %ecx
	shr	$4, %ecx
	add	%rcx, %rdx
	shr	$8, %r8
	jnz	1b
	or	$EVENT_HAS_PAYLOAD, %esi
	mov	%esi, EVENT_WORD_AT(%rax)
	lea	EVENT_SIZE(%rax), %rcx
	cmp	%r9, (%rdi)
	jne	\late
.endm

/* Takes back a reservation past a block's end, unless a signal handler has found a new block. */
.macro unreserve
	lea	EVENT_SIZE(%rcx), %rax
	cmpxchg	%rcx, (%rdi)
.endm

.macro call_report_late
	lea	-RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE
	call	report_late
	lea	RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset -RED_ZONE
.endm

/* After `borrow`: calls a callback that needs no more than the scratch registers saved. */
.macro call_lightly callback_at
	borrow_for_recipe
	mov	%r10, SAVED_R10
	mov	%r11, SAVED_R11
	lea	8(%rsp), %rdi
	lea	-RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE
	call	*arch_callbacks + \callback_at(%rip)
	lea	RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset -RED_ZONE
	mov	SAVED_R10, %r10
	mov	SAVED_R11, %r11
	give_back_for_recipe
.endm

/* After save_registers: the first two arguments of a callback. */
.macro pass_registers
	lea	REGISTERS_SIZE + 8(%rbx), %rax
	mov	%rax, 7 * 8(%rbx)
	mov	%rbx, %rdi
.endm

	.text

function arch_enter
	endbr64
	borrow
	find_site .Lenter
	mov	%ecx, %esi
	write_event entry, .Lenter_slow, .Lenter_full, .Lenter_late
.Lentered:
	give_back
	pop_and	jmp *NEXT_AT - 8(%rsp)
	follow_link .Lenter
	jmp	.Lenter_slow
.Lenter_late:
	call_report_late
	jmp	.Lentered
.Lenter_full:
	unreserve
.Lenter_slow:
	give_back
	jmp	arch_enter_slowly
end_function arch_enter

function arch_enter_untimed
	endbr64
	borrow_lightly
	find_site .Lenter_untimed
	mov	%ecx, WORD_AT(%rsp)
	write_untimed untimed_entry, WORD_AT(%rsp), 1f, 2f, 3f
	give_back_lightly
	pop_and	jmp *NEXT_AT - 8(%rsp)
	follow_link .Lenter_untimed
1:	borrow_the_rest
	jmp	.Lenter_slow
2:	borrow_the_rest
	jmp	.Lenter_full
3:	borrow_the_rest
	jmp	.Lenter_late
end_function arch_enter_untimed

function arch_enter_with_registers
	endbr64
	borrow
	find_site .Lenter_with_registers
	mov	%ecx, %esi
	borrow_for_recipe
	load_recipe 0, HOOK_ENTRY_RECIPE_AT
	write_with_registers arguments, 2f, 3f
	give_back_for_recipe
	give_back
	pop_and	jmp *NEXT_AT - 8(%rsp)
	follow_link .Lenter_with_registers
	jmp	.Lenter_slow
2:	give_back_for_recipe
	jmp	.Lenter_slow
3:	give_back_for_recipe
	jmp	.Lenter_late
end_function arch_enter_with_registers

function arch_leave
	borrow
.Lleave:
	mov	(%rsp), %esi
	test	$RETURN_FLAGS, %esi
	jnz	leave_with_flags
.Lleave_plainly:
	write_event return, .Lleave_slow, .Lleave_full, .Lleave_late
.Lleft:
	give_back
	pop_and	ret
.Lleave_late:
	call_report_late
	jmp	.Lleft
.Lleave_full:
	unreserve
.Lleave_slow:
	give_back
	save_registers
	pass_registers
	mov	REGISTERS_SIZE + 4(%rbx), %esi
	mov	REGISTERS_SIZE(%rbx), %edx
	call	*arch_callbacks + CALLBACK_LEAVE_AT(%rip)
	restore_registers
	pop_and	ret
end_function arch_leave

/* It checks arch_is_untimed, because a slot outlives its recorder and the next may want times. */
function arch_leave_untimed
	borrow_lightly
	testl	$RETURN_FLAGS, (%rsp)
	jnz	1f
	cmpb	$0, arch_is_untimed(%rip)
	je	1f
	write_untimed untimed_return, (%rsp), 1f, 2f, 3f
	give_back_lightly
	pop_and	ret
1:	borrow_the_rest
	jmp	.Lleave
2:	borrow_the_rest
	jmp	.Lleave_full
3:	borrow_the_rest
	jmp	.Lleave_late
end_function arch_leave_untimed

/* Goes on from arch_leave. It clears each flag that it has dealt with, in the word on the stack. */
function leave_with_flags
	test	$RETURN_ENDS_SCOPE, %esi
	jz	1f
	and	$~RETURN_ENDS_SCOPE, %esi
	mov	%esi, (%rsp)
	load_state scope, STATE_SCOPE_SP_AT
	lea	8(%rsp), %rax
	cmp	%rdi, %rax
	jb	1f
	call_lightly CALLBACK_END_SCOPE_AT
	mov	(%rsp), %esi
1:	test	$RETURN_MAY_RETRACT, %esi
	jnz	retract
	test	$EVENT_HAS_PAYLOAD, %esi
	jnz	leave_with_registers
	cmpb	$0, arch_is_untimed(%rip)
	je	.Lleave_plainly
	write_untimed flagged_return, (%rsp), .Lleave_slow, .Lleave_full, .Lleave_late
	jmp	.Lleft
end_function leave_with_flags

/*
 * Takes the last event back, if it is this call's entry or a tail call's from it, and is young.
 * Moving the cursor is the one step that decides; the cell is cleared only if no signal's handler has
 * written to it since. The clock is read for each event, so that a thread which is held up here
 * retracts one old event at most (see recorder/events/drain.c).
 */
function retract
	and	$~RETURN_MAY_RETRACT, %esi
	mov	%esi, (%rsp)
	find_cursor retraction, .Lleave_slow
1:	mov	(%rdi), %rcx
	test	$0xff00, %ecx
	jz	.Lleave
	sub	$EVENT_SIZE, %rcx
	test	$0xff00, %ecx
	jz	.Lleave
	mov	EVENT_TIME_HIGH_AT(%rcx), %rax
	shr	$16, %rax
	lea	8(%rsp), %rdx
	cmp	%rdx, %rax
	jne	.Lleave
	mov	EVENT_WORD_AT(%rcx), %esi
	mov	(%rsp), %eax
	xor	%esi, %eax
	and	$~EVENT_CALLS_NOTHING, %eax
	cmp	$EVENT_CALL_WORD ^ EVENT_RETURN_WORD, %eax
	jne	3f
2:	mov	%esi, WORD_AT(%rsp)
	mov	EVENT_WORD_AT - 4(%rcx), %rsi
	rdtsc
	shl	$32, %rdx
	or	%rdx, %rax
	sub	(%rcx), %rax
	shl	$16, %rax
	shr	$16, %rax
	mov	arch_short_ticks(%rip), %rdx
	cmp	(%rdx), %rax
	jae	.Lleave
	lea	EVENT_SIZE(%rcx), %rax
	cmpxchg	%rcx, (%rdi)
	jne	.Lleave
	mov	%rsi, %rax
	xor	%edx, %edx
	cmpxchg	%rdx, EVENT_WORD_AT - 4(%rcx)
	testl	$EVENT_NO_SLOT, WORD_AT(%rsp)
	jnz	1b
	give_back
	pop_and	ret
3:	mov	%esi, %eax
	and	$~EVENT_ID_MASK, %eax
	cmp	$EVENT_TAIL_CALL_WORD, %eax
	je	2b
	jmp	.Lleave
end_function retract

/* Goes on from leave_with_flags. */
function leave_with_registers
	borrow_for_recipe
	load_recipe 4, HOOK_RETURN_RECIPE_AT
	test	%r8, %r8
	jz	2f
	write_with_registers results, 2f, 3f
	give_back_for_recipe
	give_back
	pop_and	ret
2:	give_back_for_recipe
	jmp	.Lleave_slow
3:	give_back_for_recipe
	jmp	.Lleave_late
end_function leave_with_registers

function look_ups
	.irp name, entry, return, untimed_entry, untimed_return, flagged_return, arguments, results
	look_up	\name, STATE_CURSOR_AT
	.endr
	look_up	retraction, STATE_CURSOR_AT
	look_up	scope, STATE_SCOPE_SP_AT
end_function look_ups

/* Changes only rcx and the flags. The stub that calls it has its own words further down. */
function arch_find_state, 8
	endbr64
	mov	%rdx, -8(%rsp)
	mov	%rdi, -16(%rsp)
	find_entry 4f
	lea	ENTRY_STATE_AT(%rdi), %rcx
3:	mov	-8(%rsp), %rdx
	mov	-16(%rsp), %rdi
	ret
4:	lea	no_state(%rip), %rcx
	jmp	3b
	next_entry
end_function arch_find_state

	.local	no_state
	.comm	no_state, 64, 8

function arch_enter_deciding
	endbr64
	borrow
	mov	8(%rsp), %rsi
	mov	(%rsp), %edx
	call_lightly CALLBACK_DECIDE_AT
	mov	%rax, NEXT_AT(%rsp)
	give_back
	jmp	*NEXT_AT(%rsp)
end_function arch_enter_deciding

function arch_enter_slowly
	endbr64
	save_registers
	pass_registers
	mov	REGISTERS_SIZE(%rbx), %esi
	call	*arch_callbacks(%rip)
	mov	%rax, REGISTERS_SIZE(%rbx)
	restore_registers
	pop_and	jmp *-8(%rsp)
end_function arch_enter_slowly

/* rcx is just past the event. */
function report_late, 8
	save_registers
	lea	-EVENT_SIZE(%rcx), %rdi
	call	*arch_callbacks + CALLBACK_LATE_AT(%rip)
	restore_registers
	ret
end_function report_late

/* Gives gprof the true caller, in rdi. Its mcount has saved the registers that C may change. */
function enter_profiler
	endbr64
	lea	arch_slots(%rip), %rcx
1:	mov	%rdi, %rax
	sub	%rcx, %rax
	cmp	$SITE_COUNT * SLOT_SIZE, %rax
	jae	2f
	and	$-SLOT_SIZE, %rax
	mov	SLOT_TO_SITE(%rcx,%rax), %rdi
	jmp	1b
2:	pop_and	jmp *profiler_target(%rip)
end_function enter_profiler

function arch_sample_stub, 8
	endbr64
	push	$0
	.cfi_adjust_cfa_offset 8
	jmp	arch_enter
end_function arch_sample_stub

function arch_sample_function, 8
	endbr64
	ret
end_function arch_sample_function

	.section .note.GNU-stack, "", @progbits
