"""Innate training: making the chaotic trajectory after a cue reproducible."""
