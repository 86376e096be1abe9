"""One file a section. Its docstring is its title, and its `measure(bench)` yields figures."""
