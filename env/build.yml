# The compiler and the libraries that floodmark links.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=14.4.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - libarrow=25.0.0
  - libparquet=25.0.0
  - libduckdb=1.5.1
  - libadbc-driver-manager=1.10.0
  - libpq=18.6
  - libsqlite=3.54.1
  - mariadb-connector-c=3.4.8
  - libmongoc=1.23.2
  - librdkafka=2.14.1
  - unixodbc=2.3.14
  - fmt=12.2.0
  - cli11=2.7.2
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - simdjson=4.6.11
  - expat=2.8.5
  - minizip=4.2.2
  - libcurl=8.23.0
  - prometheus-cpp=1.3.0
  - libiconv=1.18
  - gtest=1.17.0
  - rapidcheck=2023.4.13
