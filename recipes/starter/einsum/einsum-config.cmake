# find_package(einsum) gives einsum::einsum, and in einsum_KERNEL_DIR the folder of the code objects.
get_filename_component(_einsum_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(einsum_KERNEL_DIR "${_einsum_prefix}/lib/einsum")

if(NOT TARGET einsum::einsum)
  add_library(einsum::einsum SHARED IMPORTED)
  set_target_properties(einsum::einsum PROPERTIES
    IMPORTED_LOCATION "${_einsum_prefix}/lib/libeinsum.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_einsum_prefix}/include")
endif()

unset(_einsum_prefix)
