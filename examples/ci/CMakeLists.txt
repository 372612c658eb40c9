# cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.20)
project(sums C)
enable_testing()
find_program(KERNLENS kernlens REQUIRED)

# Every kernel, with launches that kernlens makes up.
add_test(NAME sources COMMAND "${KERNLENS}" check "${PROJECT_SOURCE_DIR}/kernels")

# Each launch that a .sim file describes.
file(GLOB launches CONFIGURE_DEPENDS kernels/*.sim)
foreach(launch IN LISTS launches)
  cmake_path(GET launch FILENAME name)
  add_test(NAME "${name}" COMMAND "${KERNLENS}" sim --timeout 60 "${launch}")
endforeach()

# The project's own test program, unchanged.
find_package(OpenCL REQUIRED)
add_executable(host host.c)
target_link_libraries(host OpenCL::OpenCL)
add_test(NAME host COMMAND "${KERNLENS}" run $<TARGET_FILE:host> "${PROJECT_SOURCE_DIR}/kernels/sum.cl")
