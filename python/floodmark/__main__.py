"""The floodmark command, which the package carries."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin/floodmark"
    os.execv(program, ["floodmark", *sys.argv[1:]])


if __name__ == "__main__":
    main()
