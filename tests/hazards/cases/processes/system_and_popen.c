// The program runs itself through a shell, and no child of the tracer's shows in its wait().
// calls: in_child=2 leaf=2
// nests: in_child>leaf
#include "hazard.h"

KEEP u64 in_child(u64 x) { return leaf(x * 1001) + 1; }

int main(int argc, char **argv)
{
	char command[4200], line[100];
	if (argc > 1)
		return printf("%lu\n", in_child(argc)) > 0 ? 4 : 99;
	snprintf(command, sizeof command, "'%s' child", argv[0]);
	int status = system(command);
	FILE *pipe = popen(command, "r");
	CHECK(fgets(line, sizeof line, pipe));
	printf("%d %s%d\n", status, line, pclose(pipe));
	CHECK(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD);
}
