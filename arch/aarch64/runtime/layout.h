/* layout: the numbers that C and assembly share, with those of a slot on aarch64. */
#pragma once

#include "arch/layout.h"

/*
 * x30 is free once the site holds its value, and x16 and x17 are pushed on the way in.
 *
 * 0  blr  x16		to the end of the stub, which pops them
 * 4  adr  x30, .	a function may return through another register
 * 8  b    arch_leave
 */
#define SLOT_RETURN_AT 4

/* A stub ends in a landing pad and that pop, which come this far before the hook's target. */
#define STUB_TAIL_SIZE 8

/* Addresses have this many bits below their signature. */
#define ADDRESS_BITS 48
