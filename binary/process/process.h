/* process: what /proc shows of a running process: its threads, its maps and its memory. */
#pragma once

#include <sys/types.h>

#include "binary/process/address_space.h"
#include "utils/file.h"

/* Appends them in the order of their creation. */
void process_list_threads(pid_t pid, struct ids *out);

/* Appends them. False if they cannot be listed. */
bool process_list_descriptors(pid_t pid, struct ids *out);

/* What follows "KEY:" in a thread's status, as a new string; or NULL. */
char *process_status(pid_t tid, const char *key);

/* The last number on that line, or 0. */
long process_status_number(pid_t tid, const char *key);

/* The letter of its state; 'X' if it has gone. */
char process_state(pid_t tid);

/* An entry of its auxiliary vector, or 0. */
uint64_t process_auxiliary_value(pid_t tid, uint64_t type);

/* Appends the processes that it has started, and theirs, each after its parent. */
void process_list_descendants(pid_t pid, struct ids *out);

struct process_maps {
	VEC(struct mapped_range) ranges;
	char *text; /* that their paths point into */
};

struct error *process_maps_read(pid_t pid, struct process_maps *out);
const struct mapped_range *process_maps_find(const struct process_maps *maps, uint64_t address);
void process_maps_free(struct process_maps *maps);

/* A descriptor of ours for the same open file, or -1. It takes Linux 5.6. */
int process_take_descriptor(pid_t pid, int fd);

/* Through /proc/PID/mem, which reaches code too. False with errno set. */
int process_open_memory(pid_t pid);
bool process_read(int memory, uint64_t address, void *out, size_t size);
bool process_write(int memory, uint64_t address, const void *data, size_t size);
