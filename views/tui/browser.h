/*
 * browser: the TUI's one event loop. Only tui.c calls it.
 *
 * Between keys it lets the current view work for a few milliseconds at a time, so a key is answered
 * promptly however large the recording is.
 */
#pragma once

#include "views/tui/tabs.h"

/* The terminal must be open. Returns when the user quits or the terminal closes. */
void browser_run(struct scene *scene, enum tab_id first_tab);
