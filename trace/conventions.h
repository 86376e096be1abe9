/*
 * conventions: where a recording from another tracer is read or shown as that tracer would.
 *
 * Zero means calltrail's own conventions. Only an importer sets them (trace/uftrace/import.c). A
 * view tests the one convention that concerns it, and never asks which tracer made a recording.
 * A difference that can be expressed in the catalog or in the records belongs there instead.
 */
#pragma once

#include <stdbool.h>

struct conventions {
	/* How the walk makes steps and times of the records. */
	struct {
		/* An entry with FRAME_INHERITED is no record of the tracer: the importer added it.
		 */
		bool adds_inherited_entries;
		/* A call counts, and has times, only if its return was recorded. */
		bool counts_returns;
		/* A call is recursive only within the very same function, not within a namesake. */
		bool ignores_namesakes;
		/* A thread's part of -r starts at its first record there, not at the given time. */
		bool starts_range_at_record;
		/* --no-libcall hides library calls, and does not add their time to their callers'.
		 */
		bool hides_library_calls;
	} walk;

	struct {
		/* An event that is not shown still keeps the two lines of its call apart. */
		bool splits_at_hidden_events;
		/* The duration of a call that began before -r counts from the start of the range.
		 */
		bool clips_durations;
		/* Calls that are open at the end of -r are listed as if tracing had stopped there.
		 */
		bool stops_at_range_end;
	} replay;

	struct {
		/* The deviation is taken from a mean that was cut to whole nanoseconds. */
		bool truncates_mean;
		/* --diff with --sort-column 1 orders the rows by the base. */
		bool sorts_diff_by_base;
		/* A thread's times end at its last record, even if calls are still open. */
		bool ends_threads_at_last_record;
		/* --task counts context switches as calls, and lets calls stay open across exec. */
		bool counts_switches_as_calls;
	} report;

	struct {
		bool lists_last_session_first;
		/* Averages divide by the calls, although a child's return from fork is not one. */
		bool averages_over_calls;
	} graph;

	struct {
		/* There is no section on the trace itself: its state, clock and gaps. */
		bool omits_trace_section;
	} info;

	struct {
		/* The raw dump follows uftrace's files: its header, TID.dat, then perf-cpuN.dat. */
		bool lists_uftrace_files;
		/* The raw dump does not escape newlines in strings. */
		bool keeps_newlines;
		/* The flame graph cuts each call to whole samples, and gives the rest to its
		 * caller. */
		bool cuts_calls_to_samples;
		/* Graphviz gets an edge for each path that a call lies on, not one sum. */
		bool repeats_edges;
	} dump;

	struct {
		/* Times count from 1970, not from the first record. */
		bool uses_wall_clock;
		/* Events are in time order, and open calls end at their thread's last record. */
		bool merges_threads;
		/* A main thread's events have no tid, and every thread is named as a process. */
		bool names_threads_as_processes;
		/* Every stretch off the CPU has one name, and a pre-emption has no start. */
		bool merges_switch_kinds;
		bool omits_instant_events;
	} chrome;
};
