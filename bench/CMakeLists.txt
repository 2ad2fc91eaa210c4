add_compile_options(-O2 -ftree-vectorize -g -U_GLIBCXX_ASSERTIONS)

# `make bench` builds these. The native ones show how the estimate holds for other code from the same source.
add_custom_target(benchmarks)
foreach(set IN ITEMS tuning held_out)
  foreach(name IN ITEMS ${set} ${set}_native)
    add_executable(twins_${name} EXCLUDE_FROM_ALL twins/main.cpp twins/${set}.cpp)
    target_link_libraries(twins_${name} PRIVATE ZLIB::ZLIB Threads::Threads)
    add_dependencies(benchmarks twins_${name})
  endforeach()
  target_compile_options(twins_${set}_native PRIVATE -O3 -march=native)
  set_target_properties(twins_${set}_native PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

add_executable(probes EXCLUDE_FROM_ALL probes.cpp)
target_link_libraries(probes PRIVATE whystall::whystall)
add_dependencies(benchmarks probes)

add_executable(workloads EXCLUDE_FROM_ALL workloads.cpp)
target_link_libraries(workloads PRIVATE Threads::Threads)
add_dependencies(benchmarks workloads)

add_executable(known_loops EXCLUDE_FROM_ALL known_loops.cpp)
add_dependencies(benchmarks known_loops)

# diagnoses.py builds its own copy with each compiler. This target gives the file the project's warnings and clang-tidy.
add_executable(clinic_cases EXCLUDE_FROM_ALL clinic/cases.cpp)
target_link_libraries(clinic_cases PRIVATE Threads::Threads)
add_dependencies(benchmarks clinic_cases)
