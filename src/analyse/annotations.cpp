#include <set>

#include <climits>
#include "analyse/details.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_annotated = 8;
constexpr std::size_t most_places = 24;  // in a function, around which code is shown
constexpr int instructions_around = 5;
constexpr int lines_around = 3;

struct Function {
  double seconds = 0;
  std::map<CodeAddress, PerCause> places;
};

// The keys with the most time, leaving out negligible ones.
template <class Key>
std::vector<Key> hottest(const std::map<Key, PerCause>& places, double whole_s) {
  std::vector<Key> keys;
  for (const auto& [key, seconds] : places) {
    if (seconds.sum() >= 0.005 * whole_s) keys.push_back(key);
  }
  std::ranges::stable_sort(keys, std::greater{}, [&](const Key& key) { return places.at(key).sum(); });
  keys.resize(std::min(keys.size(), most_places));
  return keys;
}

// The hot instructions, each with its neighbours as far as they were recorded without a gap.
std::vector<AnnotatedLine> assembly_of(CodeMap& code, const Function& function, CodeAddress start) {
  const std::map<u64, CodePlace>& places = code.module_at(start).places;
  const auto end_of = [](const auto& place) { return place->first + place->second.code.length; };
  std::map<u64, u64> listed;  // from each one's offset to that of the next
  for (const CodeAddress address : hottest(function.places, function.seconds)) {
    auto place = places.find(offset_of(address));
    if (place == places.end()) continue;
    int left = instructions_around + 1;
    for (; left <= 2 * instructions_around && place != places.begin() && place->first != offset_of(start) &&
           end_of(std::prev(place)) == place->first;
         ++left)
      --place;
    for (; left > 0 && place != places.end() && place->second.code.length > 0;
         --left, place = places.find(end_of(place)))
      listed[place->first] = end_of(place);
  }
  std::vector<AnnotatedLine> listing;
  u64 expected = 0;
  for (const auto& [offset, next] : listed) {
    const CodeAddress address = code_address(module_of(start), offset);
    const Location& location = code.locate(address);
    const auto charged = function.places.find(address);
    listing.push_back({code.assembly_at(address), location.frame().file, location.frame().line, location.address,
                       !listing.empty() && offset != expected,
                       charged == function.places.end() ? PerCause{} : charged->second});
    expected = next;
  }
  return listing;
}

std::vector<AnnotatedLine> source_of(CodeMap& code, const Function& function, CodeAddress start) {
  using Line = std::pair<std::string, int>;
  std::map<Line, PerCause> charged;
  for (const auto& [address, seconds] : function.places) {
    const Frame& frame = code.locate(address).frame();
    if (frame.line > 0) charged[{frame.file, frame.line}].add(seconds, 1);
  }
  std::map<std::string, std::set<int>> wanted;
  for (const auto& [file, hot] : hottest(charged, function.seconds)) {
    for (int line = std::max(hot - lines_around, 1); line - lines_around <= hot && line < INT_MAX; ++line)
      wanted[file].insert(line);
  }
  std::vector<AnnotatedLine> listing;
  for (const auto& [file, numbers] : wanted) {
    for (const int line : numbers) {
      const std::string* text = code.module_at(start).source_line(file, line);
      if (text == nullptr) continue;
      listing.push_back({text->substr(0, 200), file, line, 0,
                         !listing.empty() && (listing.back().line != line - 1 || listing.back().file != file),
                         charged[{file, line}]});
    }
  }
  return listing;
}

}  // namespace

std::vector<Annotation> annotations_of(CodeMap& code, const Estimate& estimate, double user_s) {
  std::map<CodeAddress, Function> functions;
  for (const auto& [blame, charge] : estimate.charges) {
    if (module_of(blame.address) == 0) continue;
    Function& function = functions[code.function_of(blame.address)];
    function.seconds += charge.share * user_s;
    function.places[blame.address][blame.cause] += charge.share * user_s;
  }
  std::vector<std::pair<CodeAddress, Function>> largest{functions.begin(), functions.end()};
  std::ranges::stable_sort(largest, std::greater{}, [](const auto& entry) { return entry.second.seconds; });
  std::vector<Annotation> annotations;
  for (const auto& [start, function] : largest) {
    if (annotations.size() == most_annotated || function.seconds < 0.02 * user_s) break;
    const Location& location = code.locate(function.places.begin()->first);
    annotations.push_back({location.frames.back().function, location.module, function.seconds,
                           source_of(code, function, start), assembly_of(code, function, start)});
  }
  return annotations;
}

}  // namespace whystall
