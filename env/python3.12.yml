# What builds the Python package and bundles the libraries. Its wheel serves every later Python too.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - nanobind=2.12.0
  - patchelf=0.19.2
