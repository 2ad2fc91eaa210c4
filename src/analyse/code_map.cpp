#include "analyse/code_map.hpp"

#include <algorithm>
#include "base/text.hpp"

namespace whystall {

const Location& CodeMap::locate(CodeAddress address) {
  const auto [known, is_new] = locations_.try_emplace(address);
  if (is_new) known->second = location_in(module_at(address), offset_of(address));
  return known->second;
}

std::string CodeMap::assembly_at(CodeAddress address) {
  const std::map<u64, CodePlace>& places = module_at(address).places;
  const auto place = places.find(offset_of(address));
  if (!decoder_ || place == places.end() || place->second.code.length == 0) return {};
  return decoder_->print(place->second.code.bytes(), locate(address).address);
}

std::string CodeMap::source_at(CodeAddress address) {
  const Frame& frame = locate(address).frame();
  const std::string* line = module_at(address).source_line(frame.file, frame.line);
  return line != nullptr ? std::string{trim(*line)} : "";
}

std::optional<CodeAddress> CodeMap::nearest_own_caller(const std::vector<CodeAddress>& calls) {
  if (calls.size() < 2) return std::nullopt;
  const auto first = [&](auto is_wanted) {
    const auto found = std::find_if(calls.begin() + 1, calls.end(), is_wanted);
    return found == calls.end() ? std::nullopt : std::optional{*found};
  };
  if (const auto own = first([&](CodeAddress call) { return locate(call).is_own_source(); })) return own;
  if (const auto program = first([&](CodeAddress call) { return !locate(call).in_system_library; })) return program;
  return first([&](CodeAddress call) { return module_of(call) != module_of(calls[0]); }).value_or(calls[1]);
}

}  // namespace whystall
