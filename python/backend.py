"""Lets pip build the wheel from a clone. The toolchain is the project's own, as for `make`."""

import subprocess
import sys
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    script = Path(__file__).parents[1] / "scripts/package"
    version = "3.11" if sys.version_info < (3, 12) else "3.12"
    command = [str(script), str(Path(wheel_directory).resolve()), "wheel", version]
    return Path(subprocess.check_output(command, text=True).splitlines()[-1]).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise SystemExit("floodmark has no source distribution. Install it from a clone, or a wheel.")
