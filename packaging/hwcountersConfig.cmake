# find_package(hwcounters) gives:
#   hwcounters::hwcounters      the shared library, with hwcounters.h, papi.h and the Fortran includes
#   hwcounters::static          the same, linked statically
#   hwcounters_FORTRAN_MODULE   the module's source, to add to a target's own
#   hwcounters_PAPI_PREFIX      a prefix for projects that look for PAPI

get_filename_component(_hwcounters_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(hwcounters_PAPI_PREFIX "${_hwcounters_prefix}/lib/hwcounters/papi")
set(hwcounters_FORTRAN_MODULE "${_hwcounters_prefix}/include/hwcounters.f90")

if(NOT TARGET hwcounters::hwcounters)
  add_library(hwcounters::hwcounters SHARED IMPORTED)
  set_target_properties(hwcounters::hwcounters PROPERTIES
    IMPORTED_LOCATION "${_hwcounters_prefix}/lib/libhwcounters.so"
    IMPORTED_SONAME libhwcounters.so)

  add_library(hwcounters::static STATIC IMPORTED)
  set_target_properties(hwcounters::static PROPERTIES
    IMPORTED_LOCATION "${_hwcounters_prefix}/lib/libhwcounters.a"
    INTERFACE_LINK_LIBRARIES "-Wl,--gc-sections;pthread;dl;m;rt;util")

  set_target_properties(hwcounters::hwcounters hwcounters::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_hwcounters_prefix}/include;${hwcounters_PAPI_PREFIX}/include")
endif()
unset(_hwcounters_prefix)
