/* embed: makes a file of the source tree a string. The Makefile must name it as a prerequisite. */
#pragma once

#define EMBED_TEXT(name, path)                                                                     \
	extern const char(name)[];                                                                 \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")
