"""Feeding a readout back into its device."""
