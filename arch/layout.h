/* layout: the numbers that C and each CPU's assembly share. C headers check them. */
#pragma once

#define SITE_COUNT (1 << 19)
#define SITE_BUCKETS (1 << 16)

#define SITE_TARGET_AT 8
#define SITE_RETURN_WORD_AT 16
#define SITE_SERIAL_AT 20
#define SITE_CALL_WORD_AT 24
#define SITE_LINK_AT 28

#define HOOK_SIZE 56
#define HOOK_TARGET_AT 8
#define HOOK_ENTRY_RECIPE_AT 32
#define HOOK_RETURN_RECIPE_AT 40

#define CALLBACK_LEAVE_AT 8
#define CALLBACK_LATE_AT 16
#define CALLBACK_DECIDE_AT 24
#define CALLBACK_END_SCOPE_AT 32

#define STATE_CURSOR_AT 0
#define STATE_COUNTERS_AT 8
#define STATE_SCOPE_SP_AT 32

#define THREAD_BUCKETS 4096
#define ENTRY_NEXT_AT 8
#define ENTRY_ID_WORD_AT 16
#define ENTRY_GOROUTINE_AT 24
#define ENTRY_SPILLED_AT 32
#define ENTRY_STATE_AT 1664

#define SLOT_SIZE 32

/* The slots, the buckets and the sites follow each other. */
#define BUCKETS_SIZE (SITE_BUCKETS * 4)
#define SLOT_TO_SITE (SITE_COUNT * SLOT_SIZE + BUCKETS_SIZE)

/* In every version of Go's runtime.g and runtime.m. */
#define GO_STACK_END_AT 8
#define GO_THREAD_AT 48
#define GO_SAVED_SP_AT 56
#define GO_SYSTEM_GOROUTINE_AT 0

#define GO_ID_AT_AT 0
#define GO_ENTRY_AT_AT 8
#define GO_ENTER_AT 16
#define GO_LATE_AT 24
