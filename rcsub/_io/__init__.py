"""Reading users' files as named arrays."""
