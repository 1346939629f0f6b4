"""`python -m rcsub`."""

from rcsub._cli import main

main()
