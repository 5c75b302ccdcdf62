"""MATLAB's `.mat`. SciPy can only load a variable whole, so we stream them ourselves."""

from sources.files.matlab.source import MatFile as open_matlab

__all__ = ["open_matlab"]
