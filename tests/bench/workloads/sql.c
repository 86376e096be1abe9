// A real program: SQLite fills, indexes and joins a table of ROWS rows. `sql 50000` makes about 17
// million calls. Build: gcc -O2 sql.c -l:libsqlite3.a -lm   (Debian's libsqlite3-dev)
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *unused, int count, char **values, char **names)
{
	(void)unused, (void)names;
	for (int i = 0; i < count; i++)
		printf("%s%c", values[i], i == count - 1 ? '\n' : ' ');
	return 0;
}

int main(int argc, char **argv)
{
	sqlite3 *db;
	char *script = sqlite3_mprintf(
		"create table t(a integer primary key, b text, c);"
		"with recursive n(i) as (select 1 union all select i + 1 from n where i < %d)"
		" insert into t select i, printf('%%x', i * 2654435761 %% 1000003), i %% 97 from n;"
		"create index by_b on t(b);"
		"select count(*), sum(x.c) from t x join t y on x.b = y.b;"
		"select c, count(*) from t group by c order by 2 desc, 1 limit 2",
		argc > 1 ? atoi(argv[1]) : 50000);

	if (sqlite3_open(":memory:", &db) != SQLITE_OK)
		return 1;
	return sqlite3_exec(db, script, print_row, NULL, NULL);
}
