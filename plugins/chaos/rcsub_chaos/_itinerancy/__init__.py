"""Designed chaotic itinerancy: patterns that a network switches between by itself."""
