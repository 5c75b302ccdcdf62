"""Results at rest: the layout of tables, the JSON Schema, reading files back, and plots."""

from tracker.saved.reading import read_results

__all__ = ["read_results"]
