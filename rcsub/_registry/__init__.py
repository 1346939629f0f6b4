"""From what a user names to a substrate, a task or an experiment."""
