"""Text tables, as loggers, oscilloscopes and spreadsheets save them.

`cells` and `dates` know how values are spelt. `dialect` finds the separator and the
first row of data, `header` the names, and `roles` the `clocks`. `parser` turns lines into numbers, and
`table_file` streams them, or `piped_rows` from a pipe. `xlsx` and `printout` make such text of a sheet, and
of what a microcontroller prints.
"""

from sources.files.table.table_file import TableFile as open_table

__all__ = ["open_table"]
