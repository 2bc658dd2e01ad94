"""The same as `photoz train`."""

import sys

from photoz.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
