"""`python -m osnrbench`."""

from osnrbench.cli import main

main()
