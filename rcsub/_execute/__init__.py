"""Running jobs of any kind: here, in local workers, or on dask."""
