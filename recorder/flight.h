/*
 * flight: the flight recorder. Calls go to a ring, and reach a file only in a snapshot.
 *
 * Each snapshot is written by a thread of its own, so the recorder and the program go on.
 */
#pragma once

#include "cmds/options/record_options.h"
#include "recorder/events/tracees.h"
#include "trace/format/ring.h"

/* Runs in the snapshot's thread, when it is written. It takes the error over. */
typedef void snapshot_ending(void *context, struct error *err);

/* Zero, without a ring, does nothing. */
struct flight {
	const struct flight_options *options;
	struct ring *ring;
	struct store_writer *other_store; /* the ring's until the start, and then the recording's */
	VEC(struct snapshot *) snapshots; /* that are being written */
	unsigned triggered_count;
};

struct error *flight_prepare(struct flight *flight, const struct flight_options *options,
			     const struct ledger *ledger);
void flight_free(struct flight *flight);

/* Puts the ring in the place of the ledger's store, or sets that store's limit. */
void flight_start(struct flight *flight, struct ledger *ledger);

/* After each round: takes a snapshot if a trigger has asked for one. */
void flight_work(struct flight *flight, struct tracees *tracees);

/* Takes the store over. */
void flight_take_snapshot(struct flight *flight, struct tracees *tracees,
			  struct store_writer *store, snapshot_ending *ending, void *context);

/* When the ledger's store has been closed: writes the last snapshot, which is the recording. */
struct error *flight_finish(struct flight *flight, struct tracees *tracees);
