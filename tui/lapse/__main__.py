"""Makes `python -m lapse` the same as `lapse`."""

from lapse.cli import main

main()
