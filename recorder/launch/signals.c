#include "recorder/launch/signals.h"

#include <signal.h>

#include "wire/pool.h"

static const int handled[] = {
	SIGCHLD, SIGIO, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2,
};
static struct sigaction inherited[ARRAY_SIZE(handled)];
static sigset_t inherited_mask;

static uint32_t *volatile bell;
static int news_of[NEWS_COUNT];
static int interruption; /* negative if it came from the terminal */

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number == SIGCHLD || number == SIGIO)
		shared_store(&news_of[number == SIGCHLD ? NEWS_CHILD : NEWS_INPUT], 1);
	else if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
		shared_store(&interruption, info->si_code == SI_KERNEL ? -number : number);
	if (bell)
		shared_add(bell, 1);
}

void signals_take_over(void)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };

	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&action.sa_mask, handled[i]);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &inherited_mask);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
		sigaction(handled[i], NULL, &inherited[i]);

		/* As under nohup. */
		if (inherited[i].sa_handler != SIG_IGN || handled[i] != SIGHUP)
			sigaction(handled[i], &action, NULL);
	}
}

void signals_listen(uint32_t *doorbell)
{
	sigset_t wanted;

	bell = doorbell;
	sigemptyset(&wanted);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&wanted, handled[i]);
	sigprocmask(SIG_UNBLOCK, &wanted, NULL);
}

void signals_give_back(void)
{
	bell = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaction(handled[i], &inherited[i], NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

void signals_forget_child(void)
{
	signal(SIGCHLD, SIG_IGN);
}

bool signals_take_news(enum signal_news news)
{
	return shared_load(&news_of[news]) && shared_exchange(&news_of[news], 0);
}

struct interruption signals_take_interruption(void)
{
	int number = shared_exchange(&interruption, 0);

	return (struct interruption){ number < 0 ? -number : number, number < 0 };
}
