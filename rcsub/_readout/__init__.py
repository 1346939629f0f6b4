"""From readings to outputs: the measurement, features and ridge regression."""
