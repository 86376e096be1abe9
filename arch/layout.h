/* layout: the numbers that C and each CPU's assembly share. arch/runtime.h checks them. */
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

#define MODES_SCOPE_SP_AT 24

#define SLOT_SIZE 32

/* The slots, the buckets and the sites follow each other. */
#define BUCKETS_SIZE (SITE_BUCKETS * 4)
#define SLOT_TO_SITE (SITE_COUNT * SLOT_SIZE + BUCKETS_SIZE)
