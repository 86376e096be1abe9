/* layout: the numbers that C and assembly share. arch/runtime.h checks them. */
#pragma once

#define SITE_COUNT (1 << 19)
#define SITE_BUCKETS (1 << 16)

#define SITE_TARGET_AT 8
#define SITE_RETURN_WORD_AT 16
#define SITE_SERIAL_AT 20
#define SITE_CALL_WORD_AT 24
#define SITE_LINK_AT 28

#define HOOK_SIZE 32
#define HOOK_TARGET_AT 8

#define CALLBACK_LEAVE_AT 8
#define CALLBACK_LATE_AT 16

/*
 *  0  endbr64
 *  4  lea   8(%rsp), %rsp		drop the true return address
 *  9  call  *site.target
 * 15  push  site.return_address
 * 21  push  site.return_word
 * 27  jmp   arch_leave
 */
#define SLOT_SIZE 32
#define SLOT_CALL_AT 9
#define SLOT_RETURN_AT 15
#define SLOT_PUSH_WORD_AT 21
#define SLOT_JUMP_AT 27

/* The slots, the buckets and the sites follow each other. */
#define BUCKETS_SIZE (SITE_BUCKETS * 4)
#define SLOT_TO_SITE (SITE_COUNT * SLOT_SIZE + BUCKETS_SIZE)
