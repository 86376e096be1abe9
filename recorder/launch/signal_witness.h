/*
 * signal_witness: tells whether a signal that the tool got has reached the program too.
 *
 * The kernel does not say if a signal was sent to a whole process group or service. So an idle
 * process stands beside the program with all signals blocked, and what it gets stays pending.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "utils/base.h"

/* Spelt so that a calltrail which traces this one can tell it from a program of the user's. */
#define SIGNAL_WITNESS_PATH "/bin/./cat"

struct signal_witness {
	pid_t pid; /* or 0 if it could not be started */
	pid_t program;
	uint64_t got_in_our_group; /* signals that came while it started, before it left */
	int input[2];              /* it ends when this pipe closes */
	pthread_t parent;
	sem_t has_started;
	bool has_parent;
};

void signal_witness_start(struct signal_witness *witness, pid_t program);
void signal_witness_stop(struct signal_witness *witness);

/* To be called now and then: it leaves the tool's process group when the program does. */
void signal_witness_follow(struct signal_witness *witness);

/* Each signal is told of once. */
bool signal_witness_take(struct signal_witness *witness, int number);
