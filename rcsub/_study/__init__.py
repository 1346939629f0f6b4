"""Planning, tuning, executing and judging a comparison."""
