"""Speed and memory, as ratios measured in one run. doc/performance.md gives the method."""
