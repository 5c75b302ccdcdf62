"""Cuts a stream of samples into windows for the core."""
