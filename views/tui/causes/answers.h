/*
 * answers: the views that ask one question of the whole recording, and wait for a thread to answer.
 *
 * They are: why the selected function is sometimes slow, who held the locks, and who ended the
 * longest wait of the selected call. The last only passes the focus on to that call.
 */
#pragma once

#include "views/tui/view.h"

extern const struct view why_view, locks_view, waker_view;
