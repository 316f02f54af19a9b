# Nearly all the time of a build goes into instantiating templates, and most of those are the same in every file. So many
# files are compiled as one translation unit, in which each has a namespace of its own.

# Appends to `headers` the lines by which the text includes others, with the conditions around them. They must come first
# in the unit, outside any namespace.
function(lift_includes text)
  string(REGEX MATCHALL "\n#(include [<\"][^>\"]*.|if[^\n]*|el[^\n]*|endif)" lines "\n${text}")
  string(JOIN "" lines ${lines})
  set(headers "${headers}${lines}" PARENT_SCOPE)
endfunction()

# Sets `result` to the text of a program, as a function that `TESTS --program NAME` calls. Only the real main may end
# without a return.
function(as_named_program name file text result)
  if(NOT text MATCHES "^(.*\n)(int main\\(.*)$")
    message(FATAL_ERROR "${file} must end with its main")
  endif()
  set(before "${CMAKE_MATCH_1}")
  string(REPLACE "\n}" "\nreturn 0; }" main "${CMAKE_MATCH_2}")
  set(${result} "#line 1 \"${file}\"\n${before}${main}const bool is_added = support::add_program(\"${name}\", main);\n"
      PARENT_SCOPE)
endfunction()

# usage: write_unit(UNIT FILE...)   A file with a main becomes the program that its stem names.
function(write_unit unit)
  set(headers "#include <popgrad/popgrad.hpp>\n#include \"support/programs.hpp\"")
  set(bodies "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    lift_includes("${text}")
    cmake_path(GET file STEM name)
    set(body "#include \"${file}\"\n")
    if(text MATCHES "\nint main\\(")
      as_named_program(${name} ${file} "${text}" body)
    endif()
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    string(APPEND bodies "namespace file_${folder}_${name} {\n${body}}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${unit} CONTENT "@headers@\n\n@bodies@" @ONLY)
endfunction()
