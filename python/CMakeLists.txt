# The extension module, over a build of the library. scripts/package configures it.
cmake_minimum_required(VERSION 3.26)
project(floodmark_python LANGUAGES CXX)

set(FLOODMARK_BUILD "" CACHE PATH "The folder in which the library was built")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Arrow REQUIRED)
find_package(fmt REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE ../include ../src)
target_compile_options(_core PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(_core PRIVATE ${FLOODMARK_BUILD}/src/libfloodmark.so Arrow::arrow_shared fmt::fmt)
