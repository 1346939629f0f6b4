"""Frozen, validated trees of parameters, and their identity."""
