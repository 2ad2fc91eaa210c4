#include "export/event_json.hpp"

#include "base/strings.hpp"
#include "model/result_fields.hpp"

namespace whystall {
namespace {

void write_fields(JsonWriter& json, std::string_view key, const Fields& fields) {
  json.key(key);
  if (fields.empty()) return json.value(nullptr);
  json.object([&] {
    for (const auto& [name, value] : fields) json.member(name, hex(value));
  });
}

void write_code(JsonWriter& json, const EventCode& code) {
  json.member("names", code.names);
  json.member("pmu", if_known(code.pmu));
  json.member("type", code.type);
  const std::array<std::string_view, 3> keys{"config", "config1", "config2"};
  for (std::size_t word = 0; word < keys.size(); ++word)
    json.member(keys.at(word), code.config ? std::optional{hex(code.config->at(word))} : std::nullopt);
  write_fields(json, "fields", code.fields);
  write_fields(json, "attr", code.attributes);
  json.member("perf", if_known(code.perf));
  json.member("cpu", if_known(code.cpu));
  json.member("units", code.units);
  json.member("scale", code.factor);
  json.member("unit", if_known(code.unit));
  json.member("description", if_known(code.description));
  json.member("counters", if_known(code.counters));
  json.member("counters_smt_off", if_known(code.counters_smt_off));
  json.member("taken_alone", code.is_alone);
  json.member("precise", code.is_precise);
  json.member("period", code.period);
  json.member("errata", if_known(code.errata));
  json.member("architectural", code.is_architectural);
  json.member("source", if_known(code.source));
}

std::string finished(const JsonWriter& json) { return json.text() + '\n'; }

}  // namespace

void write_answer(JsonWriter& json, const EventAnswer& answer) {
  const std::vector<EventCode>& codes = answer.codes;
  // No one code stands for a sum of several on the same PMU.
  const bool is_sum = codes.size() > 1 && codes[0].pmu == codes[1].pmu;
  EventCode first = codes.empty() || is_sum ? EventCode{} : codes.front();
  if (is_sum) first.pmu = codes[0].pmu;
  json.object([&] {
    json.member("input", answer.input);
    write_code(json, first);
    json.member("formula", if_known(answer.formula));
    json.objects("codes", codes.size() > 1 ? codes : std::vector<EventCode>{},
                 [&](const EventCode& code) { write_code(json, code); });
    write_member(json, "findings", answer.findings);
  });
}

std::string answers_json(const std::vector<EventAnswer>& answers) {
  JsonWriter json;
  json.array(answers, [&](const EventAnswer& answer) { write_answer(json, answer); });
  return finished(json);
}

std::string listing_json(const Listing& listing, const std::vector<Finding>& findings) {
  JsonWriter json;
  json.object([&] {
    json.member("cpu", listing.cpu);
    json.objects("events", listing.events, [&](const ListedEvent& event) {
      json.member("name", event.name);
      json.member("kind", event.kind);
      json.member("pmus", event.pmus);
      json.member("description", if_known(event.description));
      json.member("formula", if_known(event.formula));
      json.member("architectural", event.is_architectural);
      json.member("deprecated", event.is_deprecated);
      json.member("countable", event.is_countable);
      json.member("source", event.source);
    });
    json.objects("pmus", listing.pmus, [&](const ListedPmu& pmu) {
      json.member("name", pmu.name);
      json.member("type", pmu.type);
      json.member("kind", pmu.kind);
      json.member("cpu", if_known(pmu.cpu));
      json.member("cpus", if_known(pmu.cpus));
      json.member("terms", pmu.terms);
      json.member("aliases", pmu.aliases);
      json.member("present", pmu.is_present);
    });
    json.objects("cpus", listing.cpus, [&](const ListedCpu& cpu) {
      json.member("name", cpu.name);
      json.member("other_names", cpu.other_names);
      json.member("title", cpu.title);
      json.member("id", cpu.id);
      json.member("libpfm", if_known(cpu.libpfm));
    });
    write_member(json, "findings", findings);
  });
  return finished(json);
}

std::string plan_json(const PlanDescription& plan) {
  JsonWriter json;
  json.object([&] {
    json.member("cpu", plan.cpu);
    json.member("tree_source", plan.source);
    json.objects("groups", plan.groups, [&](const PlanDescription::Group& group) {
      json.member("pmu", group.pmu);
      json.key("events");
      json.array(group.events, [&](const EventAnswer& event) { write_answer(json, event); });
      json.member("metrics", group.metrics);
    });
    json.member("perf", plan.perf);
    write_member(json, "findings", plan.findings);
  });
  return finished(json);
}

std::string status_json(const CatalogStatus& status) {
  JsonWriter json;
  json.object([&] {
    json.member("cpu", status.cpu);
    json.member("id", status.id);
    json.member("store", if_known(status.store));
    json.objects("catalogs", status.catalogs, [&](const CatalogStatus::Found& catalog) {
      json.member("kind", catalog.kind);
      json.member("path", catalog.path);
      json.member("files", catalog.files);
    });
    json.objects("sources", status.sources, [&](const CatalogStatus::Source& source) {
      json.member("cpu", source.cpu);
      json.member("kind", source.kind);
      json.member("events", source.events);
      json.member("metrics", source.metrics);
    });
    write_member(json, "findings", status.findings);
  });
  return finished(json);
}

std::string command_json(const std::vector<std::string>& arguments, const std::vector<Finding>& findings) {
  JsonWriter json;
  json.object([&] {
    json.member("command", arguments);
    write_member(json, "findings", findings);
  });
  return finished(json);
}

}  // namespace whystall
