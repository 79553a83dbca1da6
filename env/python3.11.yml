# As python3.12.yml, for the one Python that has no stable ABI to build against.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - nanobind=2.12.0
  - patchelf=0.19.2
