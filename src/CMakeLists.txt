if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(native_sources os/ptrace_x86.cpp code/x86_operations.cpp code/x86_replayer.cpp code/x86_stub.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(native_sources os/ptrace_arm64.cpp code/no_replayer.cpp)
else()
  set(native_sources os/ptrace_other.cpp code/no_replayer.cpp)
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(FILTER sources EXCLUDE REGEX "^cli/main|^os/ptrace_|^code/(no_replayer|x86_(operations|replayer|stub))")

add_library(whystall_core STATIC ${sources} ${native_sources})
target_include_directories(whystall_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(whystall_core PUBLIC fmt::fmt
                      PRIVATE simdjson::simdjson ${CMAKE_DL_LIBS} PkgConfig::libdw PkgConfig::capstone ZLIB::ZLIB ${ZYDIS_LIBRARY})
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_DEFINITIONS WHYSTALL_VERSION="${PROJECT_VERSION}")
foreach(name IN ITEMS advice cores cpus downloads events hosts metrics nodes recipes verdicts)
  whystall_embed(whystall_core ${name})
endforeach()

add_executable(whystall cli/main.cpp)
target_link_libraries(whystall PRIVATE whystall_core)
set_target_properties(whystall PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
