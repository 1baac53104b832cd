# find_package(krylov) gives krylov::krylov and, if a GPU target's package is installed, krylov::kernels.
get_filename_component(_krylov_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET krylov::krylov)
  add_library(krylov::krylov SHARED IMPORTED)
  set_target_properties(krylov::krylov PROPERTIES
    IMPORTED_LOCATION "${_krylov_prefix}/lib/libkrylov.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_krylov_prefix}/include")
endif()

if(NOT TARGET krylov::kernels AND EXISTS "${_krylov_prefix}/lib/libkrylov_kernels.so.1")
  add_library(krylov::kernels SHARED IMPORTED)
  set_target_properties(krylov::kernels PROPERTIES
    IMPORTED_LOCATION "${_krylov_prefix}/lib/libkrylov_kernels.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_krylov_prefix}/include")
endif()

unset(_krylov_prefix)
