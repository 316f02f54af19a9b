# Each example runs, and its output must match every regular expression in NAME.txt. A first line "args: ..." gives it
# arguments.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX GLOBAL)
if(MPI_FOUND)
  target_link_libraries(test_dependencies INTERFACE MPI::MPI_CXX)
endif()

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  set(command $<TARGET_FILE:${program}> --program ${name})
  if(name MATCHES "_mpi$")
    if(NOT MPI_FOUND)
      add_skipped_test("example: ${name}" example "MPI is not installed")
      continue()
    endif()
    list(PREPEND command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3)
  endif()
  list(APPEND sources ${source})
  add_test(NAME "example: ${name}"
           COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command}" -DPATTERNS=${CMAKE_CURRENT_SOURCE_DIR}/${name}.txt
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/match_output.cmake)
  set_tests_properties("example: ${name}" PROPERTIES LABELS example)
  if(name MATCHES "_mpi$")
    # Open MPI keeps what it allocates, and by default refuses root and more processes than cores.
    set_property(TEST "example: ${name}" PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1
                 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader
                 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  endif()
endforeach()
set(sources ${sources} PARENT_SCOPE)
