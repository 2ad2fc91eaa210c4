# Programs to measure. They are built as users' are: optimised, with debug information and no frame pointers.
add_compile_options(-O2 -g -U_GLIBCXX_ASSERTIONS)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

foreach(variant IN ITEMS subject subject-static subject-sanitized)
  add_executable(${variant} subject.cpp)
endforeach()
target_compile_definitions(subject-static PRIVATE SUBJECT_STATIC)
target_link_options(subject-static PRIVATE -static)
target_link_options(subject-sanitized PRIVATE -fsanitize=address)
set_target_properties(subject-static subject-sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(plugin MODULE plugin.cpp)
add_executable(refuse refuse.cpp)
add_executable(strict strict.cpp)

find_package(benchmark REQUIRED)
add_executable(benchmarked benchmarked.cpp)
target_link_libraries(benchmarked PRIVATE whystall::whystall benchmark::benchmark)

pkg_check_modules(mpi IMPORTED_TARGET ompi-c)
if(mpi_FOUND)
  add_executable(ranks ranks.cpp)
  target_compile_definitions(ranks PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(ranks PRIVATE PkgConfig::mpi)
endif()
