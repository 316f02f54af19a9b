function(add_packaging_test name)
  add_test(NAME "packaging: ${name}" COMMAND ${ARGN})
  set_tests_properties("packaging: ${name}" PROPERTIES LABELS packaging)
endfunction()

set(consume ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DEigen3_DIR=${Eigen3_DIR}
            -DBoost_DIR=${Boost_DIR})
set(script -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
foreach(route add_subdirectory find_package FetchContent CPack)
  add_packaging_test("a project gets popgrad::popgrad by way of ${route}"
                     ${consume} -DROUTE=${route} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${route} ${script})
endforeach()
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
foreach(route add_subdirectory find_package)
  add_packaging_test("a project's own Eigen3::Eigen serves by way of ${route}" ${consume} -DROUTE=${route}
                     -DWORK=${CMAKE_CURRENT_BINARY_DIR}/own_${route} -DOWN_EIGEN=${eigen_folder} ${script})
endforeach()
# All other tests link popgrad::compiled from the source tree.
foreach(route find_package FetchContent README)
  set(name "packaging: a project builds popgrad::compiled by way of ${route}")
  add_test(NAME "${name}" CONFIGURATIONS long COMMAND ${consume} -DROUTE=${route}
           -DWORK=${CMAKE_CURRENT_BINARY_DIR}/compiled_${route} -DCOMPILED=ON ${script})
  set_tests_properties("${name}" PROPERTIES LABELS long)
endforeach()

# The command must fail, and say what matches `message`.
function(add_refusal_test name message)
  add_packaging_test("${name}" sh -c "\"$@\" && echo accepted" sh ${ARGN})
  set_tests_properties("packaging: ${name}" PROPERTIES PASS_REGULAR_EXPRESSION "${message}"
                       FAIL_REGULAR_EXPRESSION accepted)
endfunction()

add_refusal_test("without Catch2, CMake names the option that skips the tests" "-DPOPGRAD_BUILD_TESTS=OFF"
                 ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B no_catch -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON
                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DEigen3_DIR=${Eigen3_DIR} -DBoost_DIR=${Boost_DIR})

add_packaging_test("folders include only from those above them, and popgrad.hpp reaches every header"
  ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake)

# The build compiles each header that users include, after those of Eigen and Boost, which are precompiled because they
# take nearly all the time. The long test compiles every header after nothing.
get_target_property(headers popgrad HEADER_SET)
add_library(headers_alone OBJECT)
foreach(header IN LISTS headers)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/include ${header})
  if(name MATCHES "^popgrad/[^/]+/[^/]+$")
    file(CONFIGURE OUTPUT alone/${name}.cpp CONTENT "#include <${name}>\n")
    target_sources(headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${name}.cpp)
  endif()
  file(STRINGS ${header} lines REGEX "^#include <(boost|Eigen)/")
  list(TRANSFORM lines REPLACE "^#include (<[^>]*>).*" "\\1")
  target_precompile_headers(headers_alone PRIVATE ${lines})
endforeach()
target_link_libraries(headers_alone PRIVATE popgrad::popgrad)
add_test(NAME "packaging: every header compiles alone" CONFIGURATIONS long
         COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target popgrad_verify_interface_header_sets)
set_tests_properties("packaging: every header compiles alone" PROPERTIES LABELS long)

# The rest call a compiler by hand, as a user with a plain -I does.
set(flags -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/tests -Wall -Wextra -Wpedantic -Werror)
foreach(dependency Eigen3::Eigen Boost::headers)
  get_target_property(folders ${dependency} INTERFACE_INCLUDE_DIRECTORIES)
  list(REMOVE_ITEM folders /usr/include)
  list(TRANSFORM folders PREPEND -isystem)
  list(APPEND flags ${folders})
endforeach()
set(here ${CMAKE_CURRENT_SOURCE_DIR})

function(add_program_test name compiler)
  string(MAKE_C_IDENTIFIER "${name}" program)
  add_packaging_test("${name}" sh -c "\"$@\" -o ${program} && ./${program}" sh ${compiler} ${flags} ${ARGN})
  set_tests_properties("packaging: ${name}" PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_program_test("two files that include everything link, with a plain -I" ${CMAKE_CXX_COMPILER}
                 -std=c++17 -pthread ${here}/link_first.cpp ${here}/link_second.cpp)

# The default build covers g++ as C++17, and clang-tidy covers Clang as C++20.
set(compilers g++ clang++)
set(standards 20 17)
foreach(compiler standard IN ZIP_LISTS compilers standards)
  find_program(${compiler}_PATH ${compiler})
  set(name "${compiler} gives no warning as C++${standard}")
  if(${compiler}_PATH)
    add_packaging_test("${name}" ${${compiler}_PATH} ${flags} -std=c++${standard} -fsyntax-only ${here}/every_call.cpp)
    set_tests_properties("packaging: ${name}" PROPERTIES COST 60)
  else()
    add_skipped_test("packaging: ${name}" "${compiler} is not installed")
  endif()
endforeach()

set(compile ${CMAKE_CXX_COMPILER} ${flags} -std=c++17)
add_refusal_test("intervals refuse to compile under -ffast-math" "error[^\n]*fast-math"
                 ${compile} -ffast-math -fsyntax-only ${here}/uses_intervals.cpp)
add_refusal_test("a default order by rows stops the build" "error[^\n]*EIGEN_DEFAULT_TO_ROW_MAJOR"
                 ${compile} -DEIGEN_DEFAULT_TO_ROW_MAJOR -E -o /dev/null ${here}/uses_intervals.cpp)
add_refusal_test("the macros min and max stop the build" "error[^\n]*NOMINMAX"
                 ${compile} -include ${here}/defines_max.hpp -E -o /dev/null ${here}/uses_intervals.cpp)
add_refusal_test("popgrad::compiled refuses a file whose matrices are aligned differently" "must_share_march"
                 ${compile} -DPOPGRAD_COMPILED -DEIGEN_MAX_ALIGN_BYTES=128 -pthread ${here}/link_first.cpp
                 ${here}/link_second.cpp $<TARGET_FILE:popgrad_compiled> -o misaligned)
add_program_test("a certificate holds where Eigen fills new matrices with NaN" ${CMAKE_CXX_COMPILER}
                 -std=c++17 -pthread -DEIGEN_INITIALIZE_MATRICES_BY_NAN ${here}/filled_with_nan.cpp)

set(tile ${CMAKE_CXX_COMPILER} -std=c++17 -O1 ${warnings} ${here}/tile_on_target.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_program_test("the tile is right with SSE2" ${tile} -march=x86-64)
  add_program_test("the tile is right with AVX2" ${tile} -march=x86-64-v3)
  add_program_test("the tile is right with AVX-512" ${tile} -march=x86-64-v4)
endif()
find_program(ARM_COMPILER aarch64-linux-gnu-g++)
find_program(ARM_EMULATOR qemu-aarch64)
set(name "packaging: the tile is right with NEON")
if(ARM_COMPILER AND ARM_EMULATOR)
  # A cross compiler does not search /usr/include, where Boost's headers may be.
  add_test(NAME "${name}" CONFIGURATIONS long
           COMMAND sh -c "\"$@\" -o tile_on_neon && ${ARM_EMULATOR} tile_on_neon" sh ${ARM_COMPILER} ${flags}
                   -idirafter /usr/include -std=c++17 -O1 -static -pthread ${warnings} ${here}/tile_on_target.cpp)
else()
  add_test(NAME "${name}" CONFIGURATIONS long
           COMMAND ${CMAKE_COMMAND} -E echo "skipped: it needs g++-aarch64-linux-gnu and qemu-user")
  set_tests_properties("${name}" PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
set_tests_properties("${name}" PROPERTIES LABELS long)
find_package(BLAS QUIET)
if(BLAS_FOUND)
  list(GET BLAS_LIBRARIES 0 blas_library)
  cmake_path(GET blas_library PARENT_PATH blas_folder)
  add_program_test("the tile is right with a BLAS" ${tile} -DEIGEN_USE_BLAS ${BLAS_LIBRARIES} -Wl,-rpath,${blas_folder})
else()
  add_skipped_test("packaging: the tile is right with a BLAS" "no BLAS is installed")
endif()

add_program_test("a warm gradient allocates nothing, and 20000 neurons fit in 100 MB" ${CMAKE_CXX_COMPILER}
                 -std=c++17 -O2 -march=native -DEIGEN_RUNTIME_NO_MALLOC ${warnings} ${here}/memory.cpp)
