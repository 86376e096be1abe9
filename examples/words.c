/* A small program to trace: it finds the longest word of a sentence. */
#include <stdio.h>
#include <string.h>

static size_t word_length(const char *word)
{
	return strcspn(word, " ");
}

static const char *next_word(const char *word)
{
	word += word_length(word);
	return *word ? word + 1 : NULL;
}

static const char *longest_word(const char *sentence)
{
	const char *longest = sentence;
	size_t longest_length = 0;

	for (const char *word = sentence; word; word = next_word(word)) {
		size_t length = word_length(word);

		if (length > longest_length) {
			longest = word;
			longest_length = length;
		}
	}
	return longest;
}

static void print_word(const char *word)
{
	printf("the longest word is \"%.*s\"\n", (int)word_length(word), word);
}

int main(int argc, char **argv)
{
	print_word(longest_word(argc > 1 ? argv[1] : "calls leave trails"));
	return 0;
}
