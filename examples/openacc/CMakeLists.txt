# cmake -B build -DCMAKE_C_COMPILER=pgcc -DCMAKE_C_FLAGS='-fast -acc -ta=tesla'
cmake_minimum_required(VERSION 3.13)
project(examples C)

foreach(program jacobi matmul spmv nbody stencil histogram)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} m)
endforeach()
