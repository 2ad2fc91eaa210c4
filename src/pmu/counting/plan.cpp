#include "pmu/counting/plan.hpp"

#include "pmu/events/attributes.hpp"
#include "pmu/events/decode.hpp"

namespace whystall {
namespace {

u64 pseudo_code(Sources& sources, const CounterSpec& counter) {
  const bool applies = counter.core && counter.code && sources.recipe(*counter.core).is_among("icelake+");
  return applies && ((*counter.code)[0] & 0xFF) == 0 ? (*counter.code)[0] : 0;
}

}  // namespace

CounterSpec counter_for(Sources& sources, const ResolvedEvent& event, const Encoding& encoding) {
  // Even a single type of core needs naming if it was picked out of a hybrid.
  const bool several =
      encoding.core && (sources.core_count() > 1 || sources.core(*encoding.core).pmu.starts_with("cpu_"));
  return {event.input,
          attributes_of(event, encoding, several),
          encoding.config ? (*encoding.config)[3] : 0,
          encoding.pmu,
          encoding.core,
          encoding.config ? std::optional{effective_code(encoding)} : std::nullopt,
          encoding.is_snapshot};
}

bool is_slots(Sources& sources, const CounterSpec& counter) { return pseudo_code(sources, counter) == 0x400; }

bool is_slots_share(Sources& sources, const CounterSpec& counter) {
  const u64 code = pseudo_code(sources, counter);
  return code >= 0x8000 && code <= 0x8700;
}

}  // namespace whystall
