// Puts measured figures into the words of data/.
#pragma once

#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

// Nothing if the text quotes a `{figure}` that is missing.
std::optional<std::string> fill_in(std::string_view text, const Record& figures);

// Whether the fix can be made without editing the code that is slow, as is needed for a library's.
bool is_fixable_from_outside(const Candidate& candidate);

// Fills in `seen` and `fix`, in the idioms of a language.
void put_into_words(const Candidate& candidate, std::string_view language, Diagnosis& diagnosis);

}  // namespace whystall
