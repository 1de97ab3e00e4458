# For FetchContent and add_subdirectory. Bazel does the building; this installs its result in the
# build folder and imports that as find_package(gemmgen) would.
cmake_minimum_required(VERSION 3.20)
project(gemmgen LANGUAGES C)

execute_process(
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/bazelw" run --symlink_prefix=/ //:install -- "${CMAKE_CURRENT_BINARY_DIR}/installed"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/bazelw" shutdown WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set(gemmgen_DIR "${CMAKE_CURRENT_BINARY_DIR}/installed/lib/cmake/gemmgen" CACHE PATH "" FORCE)
