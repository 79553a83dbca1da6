# A PostgreSQL with PostGIS and pgvector, for the tests of geometries and vectors.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6
  - postgis=3.6.3
  - pgvector=0.8.1
