cmake_minimum_required(VERSION 3.16)
project(solve LANGUAGES C)

find_package(krylov REQUIRED)
find_package(einsum REQUIRED)
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE krylov::krylov krylov::kernels einsum::einsum)
