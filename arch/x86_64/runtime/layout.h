/* layout: the numbers that C and assembly share, with those of a slot on x86-64. */
#pragma once

#include "arch/layout.h"

/*
 *  0  endbr64
 *  4  lea   8(%rsp), %rsp		drop the true return address
 *  9  call  *site.target
 * 15  push  site.return_address
 * 21  push  site.return_word
 * 27  jmp   arch_leave
 */
#define SLOT_CALL_AT 9
#define SLOT_RETURN_AT 15
#define SLOT_PUSH_WORD_AT 21
#define SLOT_JUMP_AT 27
