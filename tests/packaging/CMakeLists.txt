# Where several tests differ only in a route, a compiler or an instruction set, one or two run every time and the others
# are long.
function(add_packaging_test name)
  add_labelled_test("packaging: ${name}" packaging ${ARGN})
endfunction()

set(finding -DEigen3_DIR=${Eigen3_DIR} -DBoost_DIR=${Boost_DIR})

# usage: add_route_test(CLAIM ROUTE LABEL [OPTION_OF_CONSUME...])
function(add_route_test claim route label)
  string(MAKE_C_IDENTIFIER "${claim} ${route}" folder)
  add_labelled_test("packaging: ${claim} by way of ${route}" ${label} ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                    -DCOMPILER=${CMAKE_CXX_COMPILER} ${finding} -DROUTE=${route} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${folder}
                    ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
endfunction()

add_route_test("a project gets popgrad::popgrad" find_package packaging)
foreach(route add_subdirectory FetchContent CPack)
  add_route_test("a project gets popgrad::popgrad" ${route} long)
endforeach()
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
add_route_test("a project's own Eigen3::Eigen serves" add_subdirectory packaging -DOWN_EIGEN=${eigen_folder})
add_route_test("a project's own Eigen3::Eigen serves" find_package long -DOWN_EIGEN=${eigen_folder})
foreach(route find_package FetchContent README)
  add_route_test("a project builds popgrad::compiled" ${route} long -DCOMPILED=ON)
endforeach()

add_packaging_test("Boost as a subproject is linked library by library, and MSVC gets its options"
                   ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/parent -B parent -DSOURCE=${PROJECT_SOURCE_DIR}
                   -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DEigen3_DIR=${Eigen3_DIR})

# The command must fail, and say what matches `message`.
function(add_refusal_test name message)
  add_packaging_test("${name}" sh -c "\"$@\" && echo accepted" sh ${ARGN})
  set_tests_properties("packaging: ${name}" PROPERTIES PASS_REGULAR_EXPRESSION "${message}"
                       FAIL_REGULAR_EXPRESSION accepted)
endfunction()

add_refusal_test("without Catch2, CMake names the option that skips the tests" "-DPOPGRAD_BUILD_TESTS=OFF"
                 ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B no_catch -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON
                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} ${finding})

add_packaging_test("folders include only from those above them, and popgrad.hpp reaches every header"
  ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake)

add_labelled_test("packaging: every header compiles alone" long
                  ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target popgrad_verify_interface_header_sets)

# The other tests compile the examples together.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples_alone EXCLUDE_FROM_ALL)
get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples BUILDSYSTEM_TARGETS)
add_custom_target(examples_alone)
add_dependencies(examples_alone ${examples})
add_labelled_test("packaging: every example builds alone" long
                  ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target examples_alone)
set_tests_properties("packaging: every header compiles alone" "packaging: every example builds alone"
                     PROPERTIES RESOURCE_LOCK build_folder)

# The sanitizers' own run has no long tests, so this does not recur.
add_labelled_test("the tests pass under AddressSanitizer and UndefinedBehaviorSanitizer" long
                  ${CMAKE_COMMAND} -E env PRESET=sanitize ${PROJECT_SOURCE_DIR}/tests/run -LE packaging)
set_tests_properties("the tests pass under AddressSanitizer and UndefinedBehaviorSanitizer" PROPERTIES RUN_SERIAL ON)

# The rest call a compiler by hand, as a user with a plain -I does.
set(flags -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/tests -Wall -Wextra -Wpedantic -Werror)
foreach(dependency Eigen3::Eigen Boost::headers)
  get_target_property(folders ${dependency} INTERFACE_INCLUDE_DIRECTORIES)
  list(REMOVE_ITEM folders /usr/include)
  list(TRANSFORM folders PREPEND -isystem)
  list(APPEND flags ${folders})
endforeach()
set(here ${CMAKE_CURRENT_SOURCE_DIR})

function(add_program_test name label compiler)
  string(MAKE_C_IDENTIFIER "${name}" file)
  add_labelled_test("packaging: ${name}" ${label} sh -c "\"$@\" -o ${file} && ./${file}" sh ${compiler} ${flags} ${ARGN})
  set_tests_properties("packaging: ${name}" PROPERTIES SKIP_RETURN_CODE 77 COST 10)
endfunction()

# The program of the tests, too, links several files that include everything.
add_program_test("two files that include everything link, with a plain -I" long ${CMAKE_CXX_COMPILER}
                 -std=c++17 -pthread ${here}/link_first.cpp ${here}/link_second.cpp)

# The default build covers g++ as C++17, and clang-tidy covers Clang as C++20.
set(compilers g++ clang++)
set(standards 20 17)
set(labels long packaging)
foreach(compiler standard label IN ZIP_LISTS compilers standards labels)
  find_program(${compiler}_PATH ${compiler})
  set(name "packaging: ${compiler} gives no warning as C++${standard}")
  if(${compiler}_PATH)
    add_labelled_test("${name}" ${label} ${${compiler}_PATH} ${flags} -std=c++${standard} -fsyntax-only
                      ${here}/every_call.cpp)
    set_tests_properties("${name}" PROPERTIES COST 60)
  else()
    add_skipped_test("${name}" ${label} "${compiler} is not installed")
  endif()
endforeach()

set(compile ${CMAKE_CXX_COMPILER} ${flags} -std=c++17)
add_refusal_test("intervals refuse to compile under -ffast-math" "error[^\n]*fast-math"
                 ${compile} -ffast-math -fsyntax-only ${here}/uses_intervals.cpp)
add_refusal_test("a default order by rows stops the build" "error[^\n]*EIGEN_DEFAULT_TO_ROW_MAJOR"
                 ${compile} -DEIGEN_DEFAULT_TO_ROW_MAJOR -E -o /dev/null ${here}/uses_intervals.cpp)
add_refusal_test("the macros min and max stop the build" "error[^\n]*NOMINMAX"
                 ${compile} -include ${here}/defines_max.hpp -E -o /dev/null ${here}/uses_intervals.cpp)
add_library(alignment STATIC ${PROJECT_SOURCE_DIR}/include/popgrad/compiled/alignment.cpp)
target_link_libraries(alignment PRIVATE popgrad::popgrad)
add_refusal_test("popgrad::compiled refuses a file whose matrices are aligned differently" "must_share_march"
                 ${compile} -DPOPGRAD_COMPILED -DEIGEN_MAX_ALIGN_BYTES=128 -pthread ${here}/misaligned.cpp
                 $<TARGET_FILE:alignment> -o misaligned)
add_program_test("a certificate holds where Eigen fills new matrices with NaN" packaging ${CMAKE_CXX_COMPILER}
                 -std=c++17 -pthread -DEIGEN_INITIALIZE_MATRICES_BY_NAN ${here}/filled_with_nan.cpp)

# tests/simd covers this processor's own vectors.
set(tile ${CMAKE_CXX_COMPILER} -std=c++17 -O1 ${warnings} ${here}/tile_on_target.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_program_test("the tile is right with SSE2" packaging ${tile} -march=x86-64)
  add_program_test("the tile is right with AVX2" long ${tile} -march=x86-64-v3)
  add_program_test("the tile is right with AVX-512" long ${tile} -march=x86-64-v4)
endif()
find_program(ARM_COMPILER aarch64-linux-gnu-g++)
find_program(ARM_EMULATOR qemu-aarch64)
if(ARM_COMPILER AND ARM_EMULATOR)
  # A cross compiler does not search /usr/include, where Boost's headers may be.
  add_labelled_test("packaging: the tile is right with NEON" long
                    sh -c "\"$@\" -o tile_on_neon && ${ARM_EMULATOR} tile_on_neon" sh ${ARM_COMPILER} ${flags}
                    -idirafter /usr/include -std=c++17 -O1 -static -pthread ${warnings} ${here}/tile_on_target.cpp)
else()
  add_skipped_test("packaging: the tile is right with NEON" long "it needs g++-aarch64-linux-gnu and qemu-user")
endif()
find_package(BLAS QUIET)
if(BLAS_FOUND)
  list(GET BLAS_LIBRARIES 0 blas_library)
  cmake_path(GET blas_library PARENT_PATH blas_folder)
  add_program_test("the tile is right with a BLAS" long ${tile} -DEIGEN_USE_BLAS ${BLAS_LIBRARIES}
                   -Wl,-rpath,${blas_folder})
else()
  add_skipped_test("packaging: the tile is right with a BLAS" long "no BLAS is installed")
endif()

add_program_test("a warm gradient allocates nothing, and 20000 neurons fit in 100 MB" packaging ${CMAKE_CXX_COMPILER}
                 -std=c++17 -O2 -march=native -DEIGEN_RUNTIME_NO_MALLOC ${warnings} ${here}/memory.cpp)
