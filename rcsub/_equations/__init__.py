"""From a right-hand side to a compiled device."""
