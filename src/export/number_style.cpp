#include "export/number_style.hpp"

#include <fmt/core.h>
#include <langinfo.h>

#include <climits>
#include <clocale>

#include "base/strings.hpp"

namespace whystall {

std::string NumberStyle::plain(double value, int decimals) const {
  return replace_all(fmt::format("{:.{}f}", value, decimals), ".", point);
}

std::string NumberStyle::grouped(double value, int decimals) const {
  std::string text = plain(value, decimals);
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  std::size_t end = std::min(text.find(point), text.size());
  for (std::size_t group = 0; !grouping.empty(); ++group) {
    const auto size = static_cast<u8>(grouping[std::min(group, grouping.size() - 1)]);
    if (size == 0 || size >= SCHAR_MAX || end <= first_digit + size) break;
    end -= size;
    text.insert(end, separator);
  }
  return text;
}

NumberStyle locale_number_style() {
  locale_t locale = ::newlocale(LC_NUMERIC_MASK, "", nullptr);
  if (locale == nullptr) return {};
  NumberStyle style{::nl_langinfo_l(RADIXCHAR, locale), ::nl_langinfo_l(THOUSEP, locale),
                    ::nl_langinfo_l(GROUPING, locale)};
  ::freelocale(locale);
  return style;
}

}  // namespace whystall
