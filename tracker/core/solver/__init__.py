"""Least-squares fits of a given number of tones. The ladder and the detector are its two users."""
