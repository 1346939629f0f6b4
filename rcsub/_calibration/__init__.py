"""Fitting a physical model's parameters to a recording."""
