#pragma once

#include "base/strings.hpp"
#include "export/html.hpp"
#include "export/terminal.hpp"
#include "model/result_document.hpp"

namespace whystall {

inline std::string result_page(const Result& result) {
  const Result fitted = fit_for_page(result);
  return html_page("result", "whystall " + join(fitted.command, " "), result_document(fitted),
                   terminal_report(fitted, {}));
}

}  // namespace whystall
