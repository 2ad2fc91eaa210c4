add_executable(lookup lookup.cpp)
target_compile_options(lookup PRIVATE -O2 -g -U_GLIBCXX_ASSERTIONS)
