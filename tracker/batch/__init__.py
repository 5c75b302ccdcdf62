"""Many or long recordings on a Dask cluster: cut into segments, fitted side by side, and joined again."""
