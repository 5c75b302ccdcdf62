"""Studies and benchmarks. Run one from the checkout with `python -m tools.NAME`."""
