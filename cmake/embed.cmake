# Makes data/NAME.txt available to a target as `whystall::data::NAME`, through "data/NAME.hpp".
function(whystall_embed target name)
  set(source "${PROJECT_SOURCE_DIR}/data/${name}.txt")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" content)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/data/${name}.hpp" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace whystall::data {
inline constexpr std::string_view @name@ = R"data(@content@)data";
}
]])
  target_include_directories(${target} SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/generated")
endfunction()
