# More servers and drivers for the tests. They do not solve beside the clients. Node.js and Maven
# fetch those that conda-forge lacks.
channels: [conda-forge, nodefaults]
dependencies:
  - mysql-server=9.6.0
  - mysql-client=9.6.0
  - mongodb=8.3.7
  - python=3.12
  - pip
  - psqlodbc=17_00_0002
  - nodejs=22
  - maven=3.9
  - openjdk=21
  - gitea=1.25.5
