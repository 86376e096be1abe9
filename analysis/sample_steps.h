/*
 * sample_steps: shows each sample as a nest of calls that last one period. For analysis/walk.c
 * only.
 *
 * The traced calls that were open give the nest its spine, for they are certain; the sampled
 * frames hang beneath and between them.
 */
#pragma once

#include "analysis/walk.h"

struct sample_steps;

struct sample_steps *sample_steps_new(const struct recording *recording, step_visitor *visit,
				      void *context);
void sample_steps_free(struct sample_steps *steps);

/* A step_visitor, whose context is a struct sample_steps. It passes on nothing but samples. */
bool sample_steps_visit(void *context, const struct step *step);
