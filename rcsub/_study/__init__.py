"""A comparison: the request, its plan and the tuning."""
