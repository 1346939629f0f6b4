"""The public functions that tie the parts together, and what they return."""
