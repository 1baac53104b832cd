cmake_minimum_required(VERSION 3.16)
project(krylov LANGUAGES C)

set(GPU_TARGET "" CACHE STRING "The GPU target to compile the kernels for, such as gfx942")
set(GPU_COMPILER "$ENV{GPU_COMPILER}" CACHE FILEPATH "A clang that knows GPU_TARGET")
if(NOT GPU_TARGET OR NOT GPU_COMPILER)
  message(FATAL_ERROR "Set GPU_TARGET and GPU_COMPILER")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra)
add_link_options(LINKER:-z,relro,-z,now,--enable-new-dtags)
if(NOT DEFINED ENV{DEBUG_PACKAGES})
  add_link_options(-s)
endif()

add_library(krylov SHARED krylov.c)

# Only the device side is compiled, so neither building nor loading the library takes a HIP runtime.
set(code "${CMAKE_CURRENT_BINARY_DIR}/kernels-${GPU_TARGET}.hsaco")
add_custom_command(
  OUTPUT "${code}"
  COMMAND "${GPU_COMPILER}" -x hip --cuda-device-only --no-gpu-bundle-output "--offload-arch=${GPU_TARGET}"
          -nogpulib -nogpuinc -cuid=krylov -O2 -Wall -Wextra -c kernels.hip -o "${code}"
  DEPENDS kernels.hip
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  VERBATIM)
add_library(krylov_kernels SHARED bundle.c)
set_source_files_properties(bundle.c PROPERTIES OBJECT_DEPENDS "${code}")
target_compile_definitions(krylov_kernels PRIVATE "CODE_OBJECT=\"${code}\"" "GPU_TARGET=\"${GPU_TARGET}\"")
# Distros' package checkers take a library that does not name libc for a broken one.
target_link_options(krylov_kernels PRIVATE LINKER:--no-as-needed)

set_target_properties(krylov krylov_kernels PROPERTIES SOVERSION 1)
install(TARGETS krylov krylov_kernels LIBRARY DESTINATION lib)
install(FILES krylov.h DESTINATION include)
install(FILES krylov-config.cmake DESTINATION lib/cmake/krylov)
