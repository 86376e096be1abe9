// A small program that does nothing: all that tracing adds to it is start-up.
int main(void)
{
	return 0;
}
