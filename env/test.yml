# The servers that the tests start, and the independent clients that read results back.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6
  - python=3.12
  - psycopg=3.3.3
  - python-duckdb=1.5.1
  - duckdb-cli=1.5.1
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pytz=2026.5
  - pyarrow=25.0.0
  - deltalake=1.5.0
  - openpyxl=3.1.5
  - minio-server=2025.01.20.14.49.07
  - rclone=1.73.3
  - pymysql=1.2.0
  - pymongo=4.18.2
  - python-confluent-kafka=2.14.0
  - prometheus_client=0.26.0
  - zsh=5.9
  - pip
  - pip:
      - pyiceberg[sql-sqlite,pyiceberg-core]==0.12.0
      - gcp-storage-emulator==2026.7.19
