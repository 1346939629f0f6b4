"""Twins: statistical models of recordings."""
