// Terms such as `event=0xb1,inv`, and the bits of perf_event_attr that they stand for.
#pragma once

#include "machine/pmu.hpp"

namespace whystall {

using Config = std::array<u64, 4>;  // config to config3

struct Term {
  std::string key;
  std::optional<std::string> value{};  // none means 1

  bool operator==(const Term&) const = default;
};

// Commas within single quotes belong to the value.
std::vector<Term> parse_terms(std::string_view text);
std::string terms_text(const std::vector<Term>& terms);
// Appends `key=0x…` unless the value is zero.
void add_term(std::string& terms, std::string_view key, u64 value);

u64 value_in(const Config& config, const Format& format);
// The value of a term, or 0 if the PMU lacks it.
u64 value_in(const Config& config, const Pmu& pmu, std::string_view term);
// Each term replaces its field of `config`.
Expected<Config> pack(const std::vector<Term>& terms, const Pmu& pmu, Config config = {});
// The fields that are not zero, and `event`. Bits that no field covers are left out.
std::vector<std::pair<std::string, u64>> unpack(const Config& config, const Pmu& pmu);
// Only the bits that some field covers.
Config covered_bits(Config config, const Pmu& pmu);
// Terms that give exactly `config`.
std::string terms_for(const Config& config, const Pmu& pmu);

}  // namespace whystall
