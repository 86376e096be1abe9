/*
 * pager: runs $PAGER, or else pager or less, as a child that reads from a pipe.
 *
 * If a signal ends the tool, the tool first waits for the pager. Only output.c uses it.
 */
#pragma once

/* The descriptor to write to, or -1 if there is no pager. Only one runs at a time. */
int pager_start(void);

/* Closes that descriptor and waits until the user has left the pager. */
void pager_finish(void);
