"""A seeded fault campaign against the queue. Run `python -m benchmarks.campaign --help`."""
