"""From stored scores to medians, intervals and verdicts."""
