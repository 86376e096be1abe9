#include "binary/names/libc_aliases.h"

#include "utils/text.h"

/* These have a twin for large files, whose name has 64 in it. */
static const char large_file_functions[] =
	"aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write alphasort creat "
	"fallocate fcntl fgetpos fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs "
	"ftello ftruncate fts_children fts_close fts_open fts_read fts_set ftw getdirentries "
	"getrlimit glob globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps "
	"mmap nftw open openat posix_fadvise posix_fallocate pread preadv prlimit pwrite pwritev "
	"readdir scandir scandirat sendfile setrlimit stat statfs statvfs tmpfile truncate "
	"versionsort";

/* Each symbol is a prefix, the function's name and a suffix. */
static const struct {
	const char *prefix, *suffix;
} wrappings[] = {
	{ "__isoc99_", "" }, { "__isoc23_", "" }, { "__xpg_", "" },
	{ "__", "_chk" },    { "__", "_2" },      { "__", "_finite" },
};

static const struct {
	const char *symbols, *name;
	bool takes_version; /* of the structure, as a first argument; before glibc 2.33 */
} irregular[] = {
	{ "__xstat __xstat64", "stat", true },
	{ "__lxstat __lxstat64", "lstat", true },
	{ "__fxstat __fxstat64", "fstat", true },
	{ "__fxstatat __fxstatat64", "fstatat", true },
	{ "__xmknod", "mknod", true },
	{ "__xmknodat", "mknodat", true },
	{ "readdir64_r", "readdir_r", false },
	{ "preadv64v2", "preadv2", false },
	{ "pwritev64v2", "pwritev2", false },
	{ "_setjmp", "setjmp", false },
	{ "__sigsetjmp", "sigsetjmp", false },
	{ "__sysv_signal", "signal", false },
	{ "__posix_getopt", "getopt", false },
	{ "__getdelim", "getdelim", false },
	{ "__strdup", "strdup", false },
	{ "__strndup", "strndup", false },
	{ "_IO_getc", "getc", false },
	{ "_IO_putc", "putc", false },
};

/* What _FORTIFY_SOURCE adds among the parameters. For all other functions it adds at the end. */
static const struct {
	unsigned kept;
	const char *added, *names;
} checked[] = {
	{ 0, "int", "printf vprintf wprintf vwprintf" },
	{ 1, "int",
	  "fprintf vfprintf fwprintf vfwprintf dprintf vdprintf asprintf vasprintf syslog vsyslog "
	  "obstack_printf obstack_vprintf" },
	{ 1, "int long", "sprintf vsprintf" },
	{ 2, "int long", "snprintf vsnprintf swprintf vswprintf" },
	{ 1, "long", "fgets fgets_unlocked fgetws fgetws_unlocked fread fread_unlocked" },
	{ 3, "long", "recv recvfrom" },
};

static bool unwrap(const char *symbol, const char *prefix, const char *suffix,
		   struct libc_alias *out)
{
	size_t length = strlen(symbol), around = strlen(prefix) + strlen(suffix);

	if (length <= around || length - around >= sizeof(out->name) ||
	    !text_starts_with(symbol, prefix) ||
	    strcmp(symbol + length - strlen(suffix), suffix) != 0)
		return false;
	*out = (struct libc_alias){ .added = "" };
	memcpy(out->name, symbol + strlen(prefix), length - around);
	return true;
}

static bool unwrap_large_file(const char *symbol, struct libc_alias *out)
{
	return unwrap(symbol, "", "64", out) && text_has_word(large_file_functions, out->name);
}

static void find_added(struct libc_alias *alias)
{
	for (size_t i = 0; i < ARRAY_SIZE(checked); i++) {
		if (text_has_word(checked[i].names, alias->name)) {
			alias->kept = checked[i].kept;
			alias->added = checked[i].added;
		}
	}
}

bool libc_alias_find(const char *symbol, struct libc_alias *out)
{
	struct libc_alias inner;

	/* Most names leave here: this runs for every function of a program. */
	if (*symbol != '_' && !strstr(symbol, "64"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(wrappings); i++) {
		if (!unwrap(symbol, wrappings[i].prefix, wrappings[i].suffix, out))
			continue;
		if (unwrap_large_file(out->name, &inner))
			*out = inner;
		if (!strcmp(wrappings[i].suffix, "_chk"))
			find_added(out);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(irregular); i++) {
		if (text_has_word(irregular[i].symbols, symbol)) {
			*out = (struct libc_alias){ .added = irregular[i].takes_version ? "int"
											: "" };
			snprintf(out->name, sizeof(out->name), "%s", irregular[i].name);
			return true;
		}
	}
	return unwrap_large_file(symbol, out);
}

unsigned libc_alias_argument(const struct libc_alias *alias, unsigned number)
{
	unsigned added = *alias->added != '\0';

	for (const char *at = alias->added; *at; at++)
		added += *at == ' ';
	return number > alias->kept ? number + added : number;
}
