# The C and Fortran examples, built against an installed hwcounters:
#   cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(hwcounters_examples C)

find_package(hwcounters 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(count c/count.c)
target_link_libraries(count hwcounters::hwcounters)

add_executable(sample c/sample.c)
target_link_libraries(sample hwcounters::static Threads::Threads)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(count_fortran fortran/count.f90 ${hwcounters_FORTRAN_MODULE})
  target_link_libraries(count_fortran hwcounters::hwcounters)

  add_executable(papif fortran/papif.f)
  target_link_libraries(papif hwcounters::hwcounters)
endif()
