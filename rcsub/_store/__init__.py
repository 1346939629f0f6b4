"""Crash-safe, checksummed zarr storage."""
