find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

function(floodmark_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${FLOODMARK_UNITY})
  target_link_libraries(${name}_tests PRIVATE GTest::gmock_main ${ARGN})
  target_precompile_headers(${name}_tests PRIVATE <gmock/gmock.h> <arrow/api.h> <fmt/format.h> <filesystem>)
endfunction()

# No server: bytes and values in, bytes and values out.
floodmark_tests(unit floodmark_all ${RAPIDCHECK})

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
endif()
