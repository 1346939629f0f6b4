"""What `rcsub reproduce` runs."""
