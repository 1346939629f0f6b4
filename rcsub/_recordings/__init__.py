"""Assembling the arrays of lab files into a recording."""
