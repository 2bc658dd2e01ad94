"""The same as `photoz evaluate`."""

import sys

from photoz.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
