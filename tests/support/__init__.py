"""What the tests and the benchmark share: running, compiling and reading output."""
