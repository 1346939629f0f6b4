"""One run, from its parts to its score, and the jobs that workers do with it."""
