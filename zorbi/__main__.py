"""Entry point of `python -m zorbi`."""

from zorbi.cli import main

main()
