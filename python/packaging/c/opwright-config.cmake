# find_package(opwright) gives opwright::opwright: every operator, with the runtime and the headers.
if(TARGET opwright::opwright)
  return()
endif()

get_filename_component(_opwright "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(opwright::runtime SHARED IMPORTED)
set_target_properties(opwright::runtime PROPERTIES
  IMPORTED_LOCATION "${_opwright}/_lib/libopwright.so"
  IMPORTED_SONAME libopwright.so
  INTERFACE_INCLUDE_DIRECTORIES "${_opwright}/include")

add_library(opwright::opwright SHARED IMPORTED)
set_target_properties(opwright::opwright PROPERTIES
  IMPORTED_LOCATION "${_opwright}/_lib/libopwright_ops.so"
  IMPORTED_SONAME libopwright_ops.so
  INTERFACE_INCLUDE_DIRECTORIES "${_opwright}/include/opwright/ops"
  INTERFACE_LINK_LIBRARIES opwright::runtime)

unset(_opwright)
