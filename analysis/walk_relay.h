/*
 * walk_relay: makes the steps of analysis/walk.h from a relay's records as they arrive.
 *
 * It serves `live --follow`, and must be called from one thread only.
 */
#pragma once

#include "analysis/relay.h"
#include "analysis/walk.h"

struct relay_walk;

/* It adds each new function to `rules`. The rules and the options must outlive it. */
struct relay_walk *relay_walk_new(const struct relay *relay, struct filter_rules *rules,
				  const struct walk_options *options, step_visitor *visit,
				  void *context);
void relay_walk_free(struct relay_walk *walk);

/* As in struct relay_listener. Frames that a task leaves open get no step. */
void relay_walk_begin_task(struct relay_walk *walk, uint32_t task);
void relay_walk_take(struct relay_walk *walk, uint32_t task, const struct record *record);
void relay_walk_end_task(struct relay_walk *walk, uint32_t task);
