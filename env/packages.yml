# Where the packages are tried: a Python and a Java, and nothing of the toolchain.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - openjdk=21
