/* The Makefile builds this into the first inputs of the fuzzers of ELF files and of .eh_frame. */
#include <stdio.h>
#include <sys/sdt.h>

enum suit {
	CLUBS,
	HEARTS
};

struct card {
	enum suit suit;
	unsigned rank : 4;
	double weight;
	const char *name;
	struct card *next;
};

int dealt;

static inline int value(const struct card *card)
{
	return card->suit == HEARTS ? 2 * card->rank : dealt++;
}

struct card deal(struct card top, int count)
{
	char hand[count];

	while (count--)
		hand[count] = (char)value(&top);
	DTRACE_PROBE2(cards, deal, dealt, hand);
	puts(hand);
	return top;
}
