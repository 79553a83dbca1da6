"""Runs the floodmark command that is bundled with this package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin/floodmark"
    os.execv(program, ["floodmark", *sys.argv[1:]])


if __name__ == "__main__":
    main()
