"""The libcs, the Go toolchains and the Pythons whose programs are traced."""
