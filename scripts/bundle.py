"""Packs the built programs with the libraries that they need, and with those libraries' licences.

bundle.py archive|wheel TOOLCHAIN MODULE_FOLDER OUTPUT_FOLDER
"""

import base64
import hashlib
import json
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"project\(floodmark VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_by(binary: Path, toolchain: Path) -> dict[str, Path]:
    """By name, all that it loads but the system's C library."""
    found = re.findall(r"(\S+) => (/\S+)", output_of("ldd", binary))
    return {
        name: Path(path).resolve()
        for name, path in found
        if Path(path).resolve().is_relative_to(toolchain) or name.startswith("libfloodmark")
    }


def keep_symbols_apart(binary: Path) -> None:
    """Makes its GNU_UNIQUE symbols ordinary. The loader would share them with another copy of the
    library in the same process, such as pyarrow's Arrow or the system's libstdc++."""
    image = bytearray(binary.read_bytes())
    (start,) = struct.unpack_from("<Q", image, 0x28)
    size, count = struct.unpack_from("<HH", image, 0x3A)
    for header in range(start, start + size * count, size):
        kind, _, _, offset, length = struct.unpack_from("<IQQQQ", image, header + 4)
        if kind == 11:  # SHT_DYNSYM, whose entries have their binding and type in byte 4 of 24.
            for at in range(offset + 4, offset + length, 24):
                if image[at] >> 4 == 10:
                    image[at] = 0x10 | image[at] & 0xF
    binary.write_bytes(image)


def bundle(toolchain: Path, home: Path, programs: dict[Path, str]) -> None:
    """`programs` go to their paths under `home`, and their libraries to lib/, under names that no
    other copy has."""
    loaded_late = {toolchain / "lib/libduckdb.so": "lib/libduckdb.so"}
    for name in ("caching_sha2_password", "sha256_password", "client_ed25519", "parsec"):
        loaded_late[toolchain / f"lib/mariadb/plugin/{name}.so"] = f"lib/plugin/{name}.so"
    files = {path.resolve(): place for path, place in (programs | loaded_late).items()}
    renamed = {}
    for binary in list(files):
        for name, path in needed_by(binary, toolchain).items():
            renamed[name] = Path(
                files.setdefault(path, "lib/" + name.replace(".so", "-fm.so", 1))
            ).name
    for source, place in files.items():
        target = home / place
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o755)
        output_of("strip", "--strip-unneeded", target)
        keep_symbols_apart(target)
        command = ["patchelf", "--set-rpath", "$ORIGIN/" + "../" * place.count("/") + "lib"]
        command += ["--set-soname", target.name] if "-fm." in place else []
        for name in output_of("patchelf", "--print-needed", target).split():
            command += ["--replace-needed", name, renamed[name]] if name in renamed else []
        output_of(*command, target)
    add_licences(toolchain, set(files), home / "licenses")


def add_licences(toolchain: Path, bundled: set[Path], folder: Path) -> None:
    compiled_in = {"cli11", "nlohmann_json", "nanobind"}
    listing = ["Each of these is conda-forge's build, whose recipe names its source.\n"]
    for record in sorted(
        [*toolchain.glob("conda-meta/*.json"), *Path(sys.prefix).glob("conda-meta/nanobind-*.json")]
    ):
        package = json.loads(record.read_text())
        if package["name"] in compiled_in or any(
            toolchain / each in bundled for each in package["files"]
        ):
            listing.append(f"{package['name']} {package['version']}: {package['license']}")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"])
    (folder / "THIRD-PARTY").write_text("\n".join(listing) + "\n")
    shutil.copy(ROOT / "LICENSE", folder)


def make_archive(toolchain: Path, scratch: Path, output: Path) -> Path:
    home = scratch / f"floodmark-{VERSION}"
    bundle(toolchain, home, {ROOT / "build/floodmark": "bin/floodmark"})
    path = output / f"{home.name}-linux-x86_64.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=3) as archive:
        archive.add(home, home.name)
    return path


def newest_glibc(folder: Path) -> str:
    binaries = [
        path for path in folder.rglob("*") if ".so" in path.name or path.parent.name == "bin"
    ]
    versions = re.findall(
        r"Name: GLIBC_2\.(\d+)", output_of("readelf", "--version-info", *binaries)
    )
    return f"2_{max(17, *map(int, versions))}"


def make_wheel(toolchain: Path, module: Path, scratch: Path, output: Path) -> Path:
    home, (core,) = scratch / "floodmark", module.glob("_core*.so")
    shutil.copytree(ROOT / "python/floodmark", home, ignore=shutil.ignore_patterns("__pycache__"))
    bundle(toolchain, home, {ROOT / "build/floodmark": "bin/floodmark", core: core.name})
    abi = "cp312-abi3" if "abi3" in core.name else "cp311-cp311"
    tag = f"{abi}-manylinux_{newest_glibc(home)}_x86_64"
    about = scratch / f"floodmark-{VERSION}.dist-info"
    about.mkdir()
    shutil.move(home / "licenses", about)
    metadata = [
        "Metadata-Version: 2.1",
        "Name: floodmark",
        f"Version: {VERSION}",
        f"Summary: {PROJECT['description']}",
        f"License: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
    ]
    for extra, needs in PROJECT["optional-dependencies"].items():
        metadata += [
            f"Provides-Extra: {extra}",
            *(f'Requires-Dist: {each}; extra == "{extra}"' for each in needs),
        ]
    (about / "METADATA").write_text("\n".join(metadata) + "\n")
    (about / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: floodmark\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    (about / "entry_points.txt").write_text(
        "[console_scripts]\nfloodmark = floodmark.__main__:main\n"
    )
    path, record = output / f"floodmark-{VERSION}-{tag}.whl", [f"{about.name}/RECORD,,"]
    with zipfile.ZipFile(
        path, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
    ) as wheel:
        for file in sorted(each for each in scratch.rglob("*") if each.is_file()):
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).rstrip(
                b"="
            )
            record.append(
                f"{file.relative_to(scratch)},sha256={digest.decode()},{file.stat().st_size}"
            )
            wheel.write(file, file.relative_to(scratch))
        wheel.writestr(f"{about.name}/RECORD", "\n".join(record) + "\n")
    return path


def main() -> None:
    toolchain, module, output = (Path(each).resolve() for each in sys.argv[2:])
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "wheel":
            print(make_wheel(toolchain, module, Path(scratch), output))
        else:
            print(make_archive(toolchain, Path(scratch), output))


if __name__ == "__main__":
    main()
