/*
 * sample_steps: turns each sample into nested calls that last one sampling period.
 *
 * The traced calls that were open at the time are certain, so all of them appear. The sampled
 * frames are placed between and below them, each with the functions that were inlined in it. Only
 * walk.c uses it.
 */
#pragma once

#include "analysis/walk.h"

struct sample_steps;

struct sample_steps *sample_steps_new(const struct recording *recording, step_visitor *visit,
				      void *context);
void sample_steps_free(struct sample_steps *steps);

/* A step_visitor, whose context is a struct sample_steps. It passes on nothing but samples. */
bool sample_steps_visit(void *context, const struct step *step);
