// CET, enforced by single-stepping: indirect branches land on endbr64 and returns match a shadow stack.
// needs: glibc landing_pads
// calls: branch=3 leaf=6
// builds: ubuntu clang
// options: -U on_step
// cpu: x86_64
#include "hazard.h"
#include <ucontext.h>

static u64 (*volatile leaf_pointer)(u64) = leaf;
KEEP u64 branch(u64 x) { return leaf(x * 1001) + leaf_pointer(x); }
static u64 (*volatile branch_pointer)(u64) = branch;

static const unsigned char *previous, *shadow[256];
static volatile int depth, steps, bad_landings, bad_returns;

// Runs after each instruction: judges the one just executed by where it led.
KEEP void on_step(int number, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	const unsigned char *now = (const void *)regs[REG_RIP], *op = previous;
	int notrack = 0;

	previous = now;
	if (!op)
		return;
	steps++;
	for (; *op == 0x3e || *op == 0xf2 || *op == 0xf3 || (*op & 0xfc) == 0x64 ||
	       (*op & 0xf0) == 0x40;
	     op++)
		notrack |= *op == 0x3e;
	int indirect_call = *op == 0xff && (op[1] >> 3 & 7) == 2;
	int indirect_jump = *op == 0xff && (op[1] >> 3 & 7) == 4;
	if (*op == 0xe8 || indirect_call)
		shadow[depth++ & 255] = *(const unsigned char **)regs[REG_RSP];
	if (*op == 0xc3 || *op == 0xc2)
		bad_returns += depth == 0 || shadow[--depth & 255] != now;
	if ((indirect_call || indirect_jump) && !notrack)
		bad_landings +=
			!(now[0] == 0xf3 && now[1] == 0x0f && now[2] == 0x1e && now[3] == 0xfa);
}

int main(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	u64 x = branch_pointer(
		1); // a first call may take a slow path through libc, which may lack endbr64
	__asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq; nop; nop" ::: "memory", "cc");
	x = branch_pointer(branch(x));
	__asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" : "+r"(x)::"memory", "cc");
	CHECK(steps > 10);
	printf("%lu, bad landings: %d, bad returns: %d\n", x, bad_landings, bad_returns);
	return bad_landings || bad_returns;
}
