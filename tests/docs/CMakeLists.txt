# Every code block of the manual is compiled or run:
#   cpp     the blocks of a page make one function, or one program if they define main
#   text    the output of the page's program
#   cmake   the project that tests/packaging builds
#   sh      commands that .ci/run runs
#   python  run by the Python package's tests
include(read_blocks.cmake)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages README.md examples/README.md)

set(fragments [[
#include <iomanip>
#include <iostream>

#include "support/catch.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
]])
foreach(page IN LISTS pages)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  read_blocks(${PROJECT_SOURCE_DIR}/${page} cpp code)
  string(MAKE_C_IDENTIFIER "page_${page}" name)
  if(code MATCHES "int main")
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@" @ONLY)
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    add_test(NAME "docs: the program in ${page} prints what the page shows"
             COMMAND ${CMAKE_COMMAND} "-DPROGRAM=$<TARGET_FILE:${program}>;--program;${name}"
                     -DPAGE=${PROJECT_SOURCE_DIR}/${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/compare_output.cmake)
  elseif(code)
    string(APPEND fragments "\nstatic void ${name}() {\n${code}}\n"
                            "TEST_CASE(\"docs: the code in ${page} runs\") { CHECK_NOTHROW(${name}()); }\n")
  endif()
endforeach()

file(CONFIGURE OUTPUT fragments.cpp CONTENT "@fragments@#pragma GCC diagnostic pop\n" @ONLY)
set(sources ${sources} ${CMAKE_CURRENT_BINARY_DIR}/fragments.cpp PARENT_SCOPE)

add_test(NAME "docs: links lead somewhere, and no code block is left out"
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DPAGES=${pages}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.cmake)
