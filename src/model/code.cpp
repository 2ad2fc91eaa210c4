#include "model/code.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

const std::pair<const u64, FunctionSymbol>* function_holding(const ModuleCode& module, u64 offset) {
  const auto after = module.functions.upper_bound(offset);
  if (after == module.functions.begin()) return nullptr;
  const auto& function = *std::prev(after);
  return offset - function.first < function.second.size ? &function : nullptr;
}

}  // namespace

bool is_system_header(std::string_view file) {
  return file.starts_with("/usr/include/") || file.starts_with("/usr/lib/") || file.starts_with("/rustc/") ||
         contains(file, "/include/c++/");
}

std::optional<u64> address_in(const std::vector<Segment>& segments, u64 offset) {
  for (const Segment& segment : segments) {
    if (offset - segment.offset < segment.size) return offset - segment.offset + segment.address;
  }
  return std::nullopt;
}

bool ModuleCode::is_system_library() const {
  const bool in_system_folder = path.starts_with("/usr/lib") || path.starts_with("/lib");
  return kind == ModuleKind::vdso || (in_system_folder && contains(file_name(path), ".so"));
}

u64 ModuleCode::function_start(u64 offset) const {
  const auto* function = function_holding(*this, offset);
  return function != nullptr ? function->first : offset - offset % unnamed_block_bytes;
}

const FunctionSymbol* ModuleCode::function_at(u64 offset) const {
  const auto* function = function_holding(*this, offset);
  return function != nullptr ? &function->second : nullptr;
}

const std::string* ModuleCode::source_line(const std::string& file, int line) const {
  const auto lines = source.find(file);
  return lines != source.end() && lines->second.contains(line) ? &lines->second.at(line) : nullptr;
}

bool Location::is_own_source() const {
  return !in_system_library && frame().line > 0 && !is_system_header(frame().file);
}

Location location_in(const ModuleCode& module, u64 offset) {
  Location location{
      module.path, address_in(module.segments, offset).value_or(offset), {}, 0, module.is_system_library()};
  if (const auto place = module.places.find(offset); place != module.places.end())
    location.frames = place->second.frames;
  if (location.frames.empty()) {
    const auto* function = function_holding(module, offset);
    location.frames.push_back({function != nullptr ? function->second.name : ""});
  }
  const auto own = std::ranges::find_if(
      location.frames, [](const Frame& frame) { return frame.line > 0 && !is_system_header(frame.file); });
  const bool has_own = own != location.frames.end() && !location.in_system_library;
  location.main_frame = has_own ? static_cast<std::size_t>(own - location.frames.begin()) : location.frames.size() - 1;
  return location;
}

}  // namespace whystall
