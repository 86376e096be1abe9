// Counts the different words in a made-up text, and takes far too long. doc/tutorial.md finds why.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORDS = 5000,
	BUCKETS = 4096,
};

struct entry {
	struct entry *next;
	char word[16];
};

static struct entry *buckets[BUCKETS];

static unsigned hash(const char *word)
{
	unsigned sum = 0;

	for (int i = 0; i < 4 && word[i]; i++)
		sum = sum * 31 + (unsigned char)word[i];
	return sum % BUCKETS;
}

static struct entry *find(const char *word)
{
	struct entry *entry = buckets[hash(word)];

	while (entry && strcmp(entry->word, word) != 0)
		entry = entry->next;
	return entry;
}

static void insert(const char *word)
{
	struct entry **bucket = &buckets[hash(word)];
	struct entry *entry = malloc(sizeof(*entry));

	if (!entry)
		abort();
	snprintf(entry->word, sizeof(entry->word), "%s", word);
	entry->next = *bucket;
	*bucket = entry;
}

static void read_word(int position, char *word, size_t size)
{
	snprintf(word, size, "word%d", position * 7919 % 2000);
}

static int count_words(void)
{
	int different = 0;

	for (int position = 0; position < WORDS; position++) {
		char word[16];

		read_word(position, word, sizeof(word));
		if (!find(word)) {
			insert(word);
			different++;
		}
	}
	return different;
}

int main(void)
{
	printf("%d different words\n", count_words());
	return 0;
}
