"""Finds transmissions in spectrograms of fixed resolution, a stretch at a time. Start at `finder.py`."""
