"""The contract of a substrate, and the state dataset that its devices give."""
