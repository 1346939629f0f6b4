"""Where readings come from: a simulation, a recording or a baseline."""
