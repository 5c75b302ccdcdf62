"""Text tables, as loggers, oscilloscopes and spreadsheets save them.

`cells` knows how values are spelt and `dates` how times are; `dialect` finds the separator and the rows of
data, `header` the names and roles of the columns; `parser` turns text into numbers, and `source` streams them.
"""

from sources.files.table.source import TableFile as open_table

__all__ = ["open_table"]
