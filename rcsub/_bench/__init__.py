"""Real devices behind an instrument: how they are described, reached and kept safe."""
