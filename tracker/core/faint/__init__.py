"""Follows tones that are too faint for one window, by the evidence along all the paths that they may take."""
