"""Pairs of qubits that compute by their decay."""
