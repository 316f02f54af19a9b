# Defines popgrad::compiled, for the source tree and for an installed package alike. It is built in the user's project,
# with that project's flags, and only if something links it.
if(NOT TARGET popgrad::compiled)
  file(GLOB popgrad_compiled_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
  add_library(popgrad_compiled STATIC EXCLUDE_FROM_ALL ${popgrad_compiled_sources})
  add_library(popgrad::compiled ALIAS popgrad_compiled)
  target_link_libraries(popgrad_compiled PUBLIC popgrad::popgrad)
  target_compile_definitions(popgrad_compiled PUBLIC POPGRAD_COMPILED)
  set_target_properties(popgrad_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
endif()
