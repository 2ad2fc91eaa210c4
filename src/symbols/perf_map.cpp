#include "symbols/perf_map.hpp"

#include "base/text.hpp"

namespace whystall {

PerfMap::PerfMap(std::string_view text) {
  for (const std::string_view line : lines(text)) {
    const std::vector<std::string_view> fields = words(line);
    if (fields.size() < 3) continue;
    const u64 start = parse_integer(fields[0], 16).value_or(0);
    const u64 size = parse_integer(fields[1], 16).value_or(0);
    if (start == 0 || start + size <= start) continue;
    // Memory is used again once its code is dead, so a later line replaces whatever it overlaps.
    if (const Symbol* overlapped = function_at(start)) symbols_.erase(symbols_.find(overlapped->address));
    symbols_.erase(symbols_.lower_bound(start), symbols_.lower_bound(start + size));
    symbols_[start] = {start, size, trim(line.substr(static_cast<std::size_t>(fields[2].data() - line.data())))};
  }
}

const Symbol* PerfMap::function_at(u64 address) const {
  const auto after = symbols_.upper_bound(address);
  if (after == symbols_.begin()) return nullptr;
  const Symbol& symbol = std::prev(after)->second;
  return address - symbol.address < symbol.size ? &symbol : nullptr;
}

}  // namespace whystall
