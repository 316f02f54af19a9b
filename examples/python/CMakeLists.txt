# Built by pip, through scikit-build-core. pyproject.toml holds the rest of the recipe.
cmake_minimum_required(VERSION 3.25)
project(popgrad_python LANGUAGES CXX)

option(POPGRAD_NATIVE "Use this CPU's vector instructions. Turn it off for a wheel that must run on others" ON)
set(POPGRAD_COMPILED_LIBRARY "" CACHE FILEPATH
    "A popgrad::compiled that is already built from this source for this CPU, to link in place of a new one")

# An sdist carries the library with it.
set(library ${PROJECT_SOURCE_DIR}/library)
if(NOT EXISTS ${library})
  set(library ${PROJECT_SOURCE_DIR}/../..)
endif()

# Sets that x86 processors may lack are asked for by name, so that the import can check for exactly those.
set(needs "")
if(POPGRAD_NATIVE AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND NOT CMAKE_CROSSCOMPILING)
  # Under CXX="ccache g++", the compiler is ccache and g++ is its first argument.
  separate_arguments(compiler_arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${compiler_arguments} -march=native -dM -E -x c++ /dev/null
                  OUTPUT_VARIABLE macros ERROR_VARIABLE error RESULT_VARIABLE failed)
  if(failed AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    message(FATAL_ERROR "The compiler does not tell this CPU's instructions; set POPGRAD_NATIVE=OFF. It said: ${error}")
  endif()
  foreach(set sse4.2 popcnt avx avx2 fma bmi bmi2 avx512f avx512dq avx512vl avx512bw)
    string(TOUPPER ${set} pattern)
    if(macros MATCHES "__${pattern}__")
      list(APPEND native_options -m${set})
      string(APPEND needs "POPGRAD_NEED(\"${set}\")")
    endif()
  endforeach()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

Python_add_library(_cpu MODULE WITH_SOABI bindings/cpu.cpp)
set_source_files_properties(bindings/cpu.cpp PROPERTIES COMPILE_OPTIONS "-DPOPGRAD_NEEDS=${needs}")

# These options hold for the targets from here on.
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # g++ 12 warns falsely of uninitialised values inside its own AVX-512 headers.
  add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CONFIG:Release>:-O2>)
endif()
if(native_options)
  add_compile_options(${native_options} -mtune=native)
endif()
add_subdirectory(${library} popgrad)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu.cpp$")

# NO_EXTRAS leaves out link-time optimisation, which would only lengthen the build.
pybind11_add_module(_core NO_EXTRAS ${sources})
if(POPGRAD_COMPILED_LIBRARY)
  target_link_libraries(_core PRIVATE ${POPGRAD_COMPILED_LIBRARY} popgrad::popgrad)
  target_compile_definitions(_core PRIVATE POPGRAD_COMPILED)
else()
  target_link_libraries(_core PRIVATE popgrad::compiled)
endif()

# Files that need the same heavy templates are compiled together, so that each template is instantiated once. A file
# that is not named here is a unit of its own.
function(compile_together group)
  list(TRANSFORM ARGN REPLACE ".+" "bindings/\\0.cpp")
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
compile_together(plumbing convert define interpreter module)
compile_together(landscapes empirical landscape landscapes mixtures networks wrappers)
compile_together(solvers solve explore check follow autodiff certify symmetry)

install(TARGETS _core _cpu DESTINATION popgrad)
install(FILES ${library}/LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
