# The FindHIP module that comes with ROCm needs hipcc. This one gives rocALUTION what it uses of that module,
# through CMake's HIP language.
find_package(hip REQUIRED CONFIG)
enable_language(HIP)
set(HIP_FOUND ON)

function(hip_add_library target)
  add_library(${target} ${ARGN})
  set_property(SOURCE ${ARGN} PROPERTY LANGUAGE HIP)
endfunction()
