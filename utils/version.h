/* version: the version of calltrail. The Makefile reads it here too. */
#pragma once

#define CALLTRAIL_VERSION "0.1.0"

/* What --version prints after the name, and what a recording stores as its version. */
#define CALLTRAIL_VERSION_LINE                                                                     \
	"v" CALLTRAIL_VERSION " ( " CALLTRAIL_CPU                                                  \
	" dwarf python3 luajit tui perf sched dynamic kernel )"
