#include "diagnose/mechanisms/origin.hpp"

#include "base/table.hpp"
#include "base/text.hpp"
#include "data/routines.hpp"

namespace whystall {

bool is_routine(std::string_view kind, std::string_view name) {
  using Patterns = std::map<std::string, std::vector<std::string>, std::less<>>;
  static const Patterns by_kind = [] {
    Patterns all;
    for (const Record& row : parse_records(data::routines)) {
      for (const std::string_view pattern : split(value_of(row, "names"), ','))
        all[std::string{value_of(row, "kind")}].emplace_back(trim(pattern));
    }
    return all;
  }();
  const auto patterns = by_kind.find(kind);
  return !name.empty() && patterns != by_kind.end() &&
         std::ranges::any_of(patterns->second, [&](std::string_view pattern) {
           return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
         });
}

bool Origin::knows_flags() const { return contains(producer, " -g"); }

std::optional<std::string> Origin::level() const {
  if (!knows_flags()) return std::nullopt;
  std::string last = "-O0";
  for (const std::string_view word : words(producer)) {
    if (word.starts_with("-O")) last = word;
  }
  return last;
}

bool Origin::lacks_march() const {
  return knows_flags() && !contains(producer, "-mavx") &&
         (has_word(producer, "-march=x86-64") || has_word(producer, "-march=x86-64-v2"));
}

Origin origin_of(CodeMap& code, CodeAddress address) {
  const ModuleCode& module = code.module_at(address);
  const Location& location = code.locate(address);
  if (module.kind == ModuleKind::generated) return {"jit", true};
  const std::string_view program = file_name(module.path);
  if (is_routine("runtime", program.substr(0, program.find_first_of("0123456789.")))) return {"interpreted", false};
  const FunctionSymbol* function = module.function_at(offset_of(address));
  Origin origin{"unknown", !location.in_system_library, function != nullptr ? function->producer : ""};
  const std::string& file = location.frames.back().file;
  const std::string extension = lower(std::string_view{file}.substr(std::min(file.rfind('.'), file.size())));
  for (const char* language : {"c", "c++", "fortran", "rust", "go"}) {
    if (is_routine(std::string{"source-"} + (language[1] == '+' ? "cpp" : language), extension))
      origin.language = language;
  }
  if (origin.language == "c" && contains(origin.producer, "C++")) origin.language = "c++";
  return origin;
}

}  // namespace whystall
