# Each folder is a layer, and a target. It may include only the layers that it USES, which
# tests/e2e/test_layers.py checks.
#
# Most of a file's compile time goes into its headers, so a layer's files are compiled as one. No two
# of them may define the same name, even in an unnamed namespace. A COLD layer touches no row, so it
# is optimised less and compiles sooner.
function(floodmark_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "" "USES;LINKS")
  string(REPLACE "/" "_" target layer_${folder})
  if(folder STREQUAL "connectors")
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  endif()
  list(FILTER sources EXCLUDE REGEX /cli/main.cpp$)
  add_library(${target} STATIC ${sources})
  list(TRANSFORM layer_USES REPLACE "/" "_")
  list(TRANSFORM layer_USES PREPEND layer_)
  target_link_libraries(${target} PUBLIC floodmark_headers ${layer_USES} ${layer_LINKS})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FLOODMARK_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(layer_COLD)
    target_compile_options(${target} PRIVATE -O1)
  endif()
  # The first layer of each kind precompiles the headers for the others.
  if(NOT first_${layer_COLD})
    set(first_${layer_COLD} ${target} PARENT_SCOPE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <optional> <set> <thread>
      <arrow/array/data.h> <arrow/buffer.h> <arrow/record_batch.h> <arrow/type.h>
      <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
  else()
    target_precompile_headers(${target} REUSE_FROM ${first_${layer_COLD}})
  endif()
  set_property(DIRECTORY APPEND PROPERTY layers ${target})
endfunction()

add_library(floodmark_headers INTERFACE)
target_include_directories(floodmark_headers INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(floodmark_headers INTERFACE
  Arrow::arrow_shared fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)

floodmark_layer(base LINKS ICU::uc)
floodmark_layer(data USES base)
floodmark_layer(contract COLD USES base data)
floodmark_layer(transform USES base data contract LINKS OpenSSL::Crypto)
floodmark_layer(read COLD USES base data contract transform LINKS yaml-cpp::yaml-cpp)

floodmark_layer(net COLD USES base LINKS CURL::libcurl)
floodmark_layer(storage COLD USES base data net
  LINKS OpenSSL::Crypto Azure::azure-storage-blobs)
floodmark_layer(formats USES base data transform storage
  LINKS Parquet::parquet_shared Iconv::Iconv EXPAT::EXPAT MINIZIP::minizip)
floodmark_layer(ledger USES base data contract storage formats)
floodmark_layer(sql USES base data contract)
floodmark_layer(scratch COLD USES base data transform sql
  LINKS AdbcDriverManager::adbc_driver_manager_shared)
floodmark_layer(lake USES base data contract transform read storage formats sql scratch
  LINKS roaring::roaring ZLIB::ZLIB)
floodmark_layer(records USES base data contract)
floodmark_layer(web USES base data contract net storage formats lake)

floodmark_layer(connectors/postgres USES base data contract sql LINKS PostgreSQL::PostgreSQL)
floodmark_layer(connectors/mysql USES base data contract sql
  LINKS client::mariadb ZLIB::ZLIB zstd::libzstd_shared)
floodmark_layer(connectors/sqlite USES base data contract sql LINKS SQLite3::SQLite3)
floodmark_layer(connectors/duckdb COLD USES base data contract sql scratch)
floodmark_layer(connectors/libsql COLD USES base data contract net sql connectors/sqlite)
floodmark_layer(connectors/clickhouse COLD USES base data contract transform net sql)
floodmark_layer(connectors/drivers COLD USES base data contract transform sql scratch
  connectors/postgres LINKS client::odbc)
floodmark_layer(connectors/cratedb COLD USES base data contract transform net sql scratch
  connectors/postgres)
floodmark_layer(connectors/mongodb USES base data contract sql scratch records
  LINKS mongo::mongoc_shared)
floodmark_layer(connectors/kafka USES base data contract records LINKS client::rdkafka)
floodmark_layer(connectors/influxdb COLD USES base data contract net records)
floodmark_layer(connectors/files COLD USES data contract storage formats ledger lake)
floodmark_layer(connectors/delta COLD USES base data contract storage formats scratch lake)
floodmark_layer(connectors/iceberg COLD USES base data contract transform storage formats lake
  LINKS SQLite3::SQLite3)
floodmark_layer(connectors/rest COLD USES base data contract read storage formats web)
floodmark_layer(connectors/services COLD USES base data contract storage web LINKS OpenSSL::Crypto)
floodmark_layer(connectors COLD USES base contract connectors/postgres connectors/mysql
  connectors/sqlite connectors/duckdb connectors/libsql connectors/clickhouse connectors/drivers
  connectors/mongodb connectors/kafka connectors/influxdb connectors/files connectors/delta
  connectors/iceberg connectors/cratedb connectors/rest connectors/services)

floodmark_layer(state COLD USES base data contract ledger connectors)
floodmark_layer(plan COLD USES base data contract transform read formats ledger connectors state)
floodmark_layer(run COLD USES base data contract transform read connectors state plan)
floodmark_layer(capture USES base data contract connectors state plan run)
floodmark_layer(ingest COLD USES base contract connectors plan run capture)
floodmark_layer(cluster COLD USES base data contract transform read records connectors plan run ingest)
floodmark_layer(inspect USES base data contract transform read storage scratch connectors state plan run
  capture)
floodmark_layer(options COLD USES base data contract transform read)

# The library that other projects link: all the layers above, behind include/floodmark.
get_directory_property(layers layers)
add_library(floodmark_all INTERFACE)
target_link_libraries(floodmark_all INTERFACE ${layers})
add_library(floodmark_library SHARED)
foreach(layer ${layers})
  target_sources(floodmark_library PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_link_libraries(floodmark_library PUBLIC Arrow::arrow_shared PRIVATE floodmark_all)
target_compile_features(floodmark_library PUBLIC cxx_std_20)
target_include_directories(floodmark_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(floodmark_library PROPERTIES
  OUTPUT_NAME floodmark EXPORT_NAME floodmark LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# MariaDB's client has a folder of its own, where the linker of a program that uses ours must look.
cmake_path(GET mariadb_LIBRARY PARENT_PATH mariadb_folder)
target_link_options(floodmark_library INTERFACE "LINKER:-rpath-link,${mariadb_folder}")

floodmark_layer(cli COLD USES base data contract options
  LINKS floodmark_all CLI11::CLI11 prometheus-cpp::pull)
target_compile_definitions(layer_cli PRIVATE FLOODMARK_VERSION="${PROJECT_VERSION}")

add_executable(floodmark_cli cli/main.cpp)
set_target_properties(floodmark_cli PROPERTIES OUTPUT_NAME floodmark)
target_link_libraries(floodmark_cli PRIVATE layer_cli)
