/* browser: the one event loop of `tui`. Between keys it lets the view work, a slice at a time. */
#pragma once

#include "views/tui/tabs.h"

/* The terminal must be open. Returns when the user quits or the terminal closes. */
void browser_run(struct scene *scene, enum tab_id first_tab);
