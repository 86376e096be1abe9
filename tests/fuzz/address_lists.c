/* The input is read as each text that lists addresses: a JIT's map, kallsyms, and symbolize's
 * input. */
#include "binary/process/jit_map.h"
#include "binary/process/kernel_symbols.h"
#include "views.h"

static const uint64_t addresses[] = { 0, 0x1000, 0x1010, 0x2fff, UINT64_MAX - 1, UINT64_MAX };

static void check(struct named_code code, uint64_t address)
{
	if (code.symbol && (!*code.symbol || address - code.start >= code.size))
		abort();
}

/* The name is fixed by convention. The file is read once while its last line may be half there. */
static void read_as_jit_map(const uint8_t *data, size_t size)
{
	auto_free char *path = xasprintf("/tmp/perf-%d.map", getpid());
	struct jit_map *map = jit_map_new((uint32_t)getpid());

	put_file(path, data, size / 2);
	jit_map_find(map, 0);

	auto_close int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (unlink(path) || write(fd, data + size / 2, size - size / 2) < 0)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		check(jit_map_find(map, addresses[i]), addresses[i]);
	jit_map_free(map);
}

static void read_as_kallsyms(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	struct kernel_symbols *symbols = kernel_symbols_parse(text, text);

	for (size_t i = 0; symbols && i < ARRAY_SIZE(addresses); i++)
		check(kernel_symbols_find(symbols, addresses[i]), addresses[i]);
	kernel_symbols_free(symbols);
}

static void read_as_words(const uint8_t *data, size_t size)
{
	auto_close int fd = file_in_memory(data, size);

	dup2(fd, STDIN_FILENO);
	run_view(NULL,
		 size % 2 ? "symbolize --elf seed.so" : "symbolize --elf seed.so --format=json");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (access("seed.so", R_OK)) {
		fputs("address_lists needs seed.so in the current folder; `make fuzz` makes it\n",
		      stderr);
		exit(1);
	}
	read_as_jit_map(data, size);
	read_as_kallsyms(data, size);
	read_as_words(data, size);
	return 0;
}
