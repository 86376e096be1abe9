/*
 * embed: makes a file of the source tree a string. The Makefile must name it as a prerequisite.
 * The symbol is global, since -flto may put the assembly and its users in different objects.
 */
#pragma once

#define EMBED_TEXT(name, path)                                                                     \
	extern const char(name)[];                                                                 \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path               \
		"\"\n.byte 0\n.popsection")
