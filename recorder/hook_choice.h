/*
 * hook_choice: decides from the configuration which work moves into the program (patch/modes.h),
 * and keeps the pool's switches for that work up to date.
 */
#pragma once

#include "recorder/recorder.h"
#include "wire/welcome.h"

/* Once the rules are known and the pool exists, and before anything is planned. */
void hook_choice_make(struct recorder *recorder);

void hook_choice_fill_welcome(const struct recorder *recorder, struct welcome *welcome);

/* After each round. */
void hook_choice_follow(struct recorder *recorder);

/* From now on, every call reaches the recorder's filter. */
void hook_choice_end_hiding(struct recorder *recorder);

/* The same, and none is taken back: hooks were made for rules that no longer hold. */
void hook_choice_end_filtering(struct recorder *recorder);
