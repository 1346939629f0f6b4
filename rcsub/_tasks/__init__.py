"""The task contract and the standard tasks."""
