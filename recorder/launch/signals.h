/* signals: what the recorder does with its own signals, while the program keeps what it inherited.
 */
#pragma once

#include "utils/base.h"

enum signal_news {
	NEWS_CHILD,
	NEWS_INPUT,
	NEWS_COUNT
};

/* A request to end: SIGINT, SIGTERM, SIGHUP or SIGQUIT. */
struct interruption {
	int number;            /* 0 if there was none */
	bool is_from_terminal; /* the program got it too, then */
};

/* Holds every signal until signals_listen(), and remembers how things were. */
void signals_take_over(void);

/* Each signal will add to `doorbell`. NULL ends that. */
void signals_listen(uint32_t *doorbell);

/* Back to how things were. For the program too, between fork and exec. */
void signals_give_back(void);

/* Drops a SIGCHLD that is being held, which the program must not inherit. */
void signals_forget_child(void);

bool signals_take_news(enum signal_news news);
struct interruption signals_take_interruption(void);
