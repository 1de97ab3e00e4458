cmake_minimum_required(VERSION 3.20)
project(gemmgen_example LANGUAGES C)

# With -DGEMMGEN_GIT=URL gemmgen is fetched and built. Otherwise give -DCMAKE_PREFIX_PATH.
if(GEMMGEN_GIT)
  include(FetchContent)
  FetchContent_Declare(gemmgen GIT_REPOSITORY "${GEMMGEN_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(gemmgen)
endif()
find_package(gemmgen 0.1 REQUIRED)

# The library, with its built-in kernels.
add_executable(with_library with_library.c)
target_link_libraries(with_library gemmgen::gemmgen CUDA::cudart_static)

# A kernel of your own, and no library.
gemmgen_add_kernel(layer layer.yaml)
add_executable(with_own_kernel with_own_kernel.c)
target_link_libraries(with_own_kernel layer)
