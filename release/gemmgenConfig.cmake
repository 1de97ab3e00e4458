# Gives gemmgen::gemmgen (shared), gemmgen::static, gemmgen::store, gemmgen::generator and gemmgen_add_kernel().
# The shared libraries need only a driver. The static one and gemmgen_add_kernel() need a toolkit.
find_package(CUDAToolkit 12.8 QUIET)
if(TARGET gemmgen::gemmgen)
  return()
endif()

get_filename_component(_gemmgen_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(gemmgen::gemmgen SHARED IMPORTED GLOBAL)
set_target_properties(gemmgen::gemmgen PROPERTIES
  IMPORTED_LOCATION "${_gemmgen_prefix}/lib/libgemmgen.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_gemmgen_prefix}/include")

add_library(gemmgen::static STATIC IMPORTED GLOBAL)
set_target_properties(gemmgen::static PROPERTIES
  IMPORTED_LOCATION "${_gemmgen_prefix}/lib/libgemmgen.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_gemmgen_prefix}/include"
  INTERFACE_LINK_LIBRARIES "CUDA::cudart_static;m")

add_library(gemmgen::store SHARED IMPORTED GLOBAL)
set_target_properties(gemmgen::store PROPERTIES
  IMPORTED_LOCATION "${_gemmgen_prefix}/lib/libgemmgen_store.so"
  INTERFACE_LINK_LIBRARIES gemmgen::gemmgen)

add_executable(gemmgen::generator IMPORTED GLOBAL)
set_target_properties(gemmgen::generator PROPERTIES IMPORTED_LOCATION "${_gemmgen_prefix}/bin/gemmgen")

# gemmgen_add_kernel(NAME SPEC [ARCHS 80 90a ...])
# A static library NAME of the spec's kernels, as `gemmgen export` writes them. Include NAME.h.
function(gemmgen_add_kernel name spec)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" ARCHS)
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gemmgen_add_kernel takes NAME SPEC [ARCHS ...], not ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cudart_static)
    message(FATAL_ERROR "gemmgen_add_kernel needs the CUDA toolkit, 12.8 or later; set CUDAToolkit_ROOT")
  endif()
  if(NOT given_ARCHS)
    set(given_ARCHS 80 90a)
  endif()
  set(gencode "")
  foreach(arch IN LISTS given_ARCHS)
    list(APPEND gencode "-gencode=arch=compute_${arch},code=[sm_${arch},compute_${arch}]")
  endforeach()
  list(JOIN given_ARCHS ",sm_" archs)
  get_filename_component(spec "${spec}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_kernels")
  add_custom_command(
    OUTPUT "${folder}/${name}.o" "${folder}/${name}.h"
    COMMAND gemmgen::generator export "${spec}" -o "${folder}" --name ${name} --archs sm_${archs}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++17 -O2 -Xcompiler -fPIC ${gencode}
            -c "${folder}/${name}.cu" -o "${folder}/${name}.o"
    DEPENDS "${spec}" "$<TARGET_FILE:gemmgen::generator>"
    COMMENT "Generating and compiling the kernels of ${name}"
    VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.o")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} INTERFACE "${folder}")
  target_link_libraries(${name} INTERFACE CUDA::cudart_static stdc++ m)
endfunction()
