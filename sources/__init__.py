"""Bytes in, blocks of samples out. Private: users import from `tracker`."""
