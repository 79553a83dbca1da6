find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

function(floodmark_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${FLOODMARK_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name}_tests PRIVATE GTest::gmock_main ${ARGN})
endfunction()

# The layers from inside: codecs on bytes, and the planner and the run on tables in memory.
floodmark_tests(unit floodmark_all ${RAPIDCHECK})
target_sources(unit_tests PRIVATE library/database.cpp)

add_executable(floodmark_forking forking/main.cpp)
target_link_libraries(floodmark_forking PRIVATE layer_cli)

# The public API alone, through the shared library, against the three engines.
floodmark_tests(library floodmark_library fmt::fmt PostgreSQL::PostgreSQL SQLite3::SQLite3)
target_compile_definitions(library_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
if(FLOODMARK_FUZZ)
  foreach(source ${fuzz_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE floodmark_all -fsanitize=fuzzer)
  endforeach()
else()
  # Only compiled, so that they keep up with the code.
  add_library(fuzz_targets OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_targets PRIVATE floodmark_all)
  target_compile_options(fuzz_targets PRIVATE -O1)
  target_precompile_headers(fuzz_targets REUSE_FROM layer_contract)
endif()

# Never built. It tells clang-tidy how to read the code that has a build of its own.
if(FLOODMARK_LINT_PYTHON)
  file(GLOB binding CONFIGURE_DEPENDS ../python/binding/*.cpp)
  file(GLOB examples CONFIGURE_DEPENDS ../examples/*/*.cpp)
  add_library(linted OBJECT ${binding} ${examples})
  set_target_properties(linted PROPERTIES UNITY_BUILD ON)
  target_link_libraries(linted PRIVATE floodmark_all)
  target_include_directories(linted SYSTEM PRIVATE ${FLOODMARK_LINT_PYTHON}/include/python3.12
    ${FLOODMARK_LINT_PYTHON}/lib/python3.12/site-packages/nanobind/include)
endif()
