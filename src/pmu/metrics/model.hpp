// One source's metrics, bound to the events of one type of core.
#pragma once

#include <deque>
#include <set>

#include "model/counts.hpp"
#include "model/formula.hpp"
#include "pmu/events/event.hpp"
#include "pmu/metrics/definitions.hpp"

namespace whystall {

struct ModelSettings {
  bool smt = false;
  bool is_core_wide = true;  // both threads of each core are counted, so events with `any` may be used
  bool has_slots = true;
  std::string modes{};              // u or k
  std::set<u64> core_wide_codes{};  // events with `any` that were counted even so
};

class Model {
 public:
  struct Needs {
    EventSet events;
    std::optional<Problem> fault;  // why it cannot be computed
    bool is_broken = false;        // the fault is the catalog's, and not this machine's
  };
  struct Metric {
    Entry entry;
    double factor = 1;  // from the formula's value to the unit
    std::string unit;
    int level = 0;  // 0 if it is no node
    std::optional<std::size_t> parent;
  };

  Model(Sources& sources, std::size_t core, MetricSource source, ModelSettings settings);

  [[nodiscard]] std::size_t core() const { return core_; }
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const ModelSettings& settings() const { return settings_; }
  [[nodiscard]] const std::deque<Metric>& metrics() const { return metrics_; }
  [[nodiscard]] const std::vector<ResolvedEvent>& events() const { return events_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] bool uses_tsc() const { return uses_tsc_; }

  // Binds the metric to this machine's events, the first time.
  const Needs& needs(std::size_t metric);
  std::optional<std::size_t> event_called(const std::string& name);
  // From now on, whatever needs that event has this fault.
  void refuse(std::size_t event, const Problem& problem);

  // All metrics as plain data. Only those that `needs` was asked about have formulas.
  [[nodiscard]] std::vector<BoundMetric> bound() const;

 private:
  struct Meaning {
    using Kind = Operand::Kind;

    Kind kind = Kind::missing;
    std::size_t number = 0;
    double value = 0;
    std::string why{};
  };
  struct Bound {
    std::optional<Formula> formula;
    std::vector<std::optional<Meaning>> meanings;  // of its names, as far as they were needed
    std::optional<Needs> needs;
    bool is_being_bound = false;
  };

  std::size_t add_metric(Entry entry);
  Needs bind(std::size_t metric);
  Meaning meaning_of(const std::string& name);
  Meaning meaning_of_event(const std::string& name);
  Meaning stand_in(const std::string& name, const std::string& formula);
  std::optional<double> known_value(const std::string& name);
  std::optional<double> literal(const std::string& name);

  Sources* sources_;
  std::size_t core_;
  std::string source_;
  ModelSettings settings_;
  std::deque<Metric> metrics_;
  std::deque<Bound> bound_;
  std::map<std::string, std::size_t> metric_numbers_;
  std::map<std::string, Meaning> meanings_;
  std::vector<ResolvedEvent> events_;
  std::map<std::string, std::size_t> event_numbers_;
  std::map<std::size_t, Problem> refused_;
  std::size_t depth_ = 0;
  bool uses_tsc_ = false;
};

}  // namespace whystall
