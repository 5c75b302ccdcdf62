"""Columns of times.

`labels` and `ramps` recognise one, and `even_grid` fits a grid to it. `placing` puts each row on that grid,
and `resampling` interpolates rows that lie on none. `time_axis` chooses between them, once `stalls` has
mended late stamps. `stated_clock` takes its place where headers state the times.
"""
