#include "formats/result_document.hpp"

#include <fmt/core.h>

#include <cmath>

#include "formats/json_parts.hpp"

namespace whystall {
namespace {

constexpr int schema = 1;

void members(JsonWriter& json, const Frame& frame) {
  json.member("function", if_known(frame.function));
  json.member("file", if_known(frame.file));
  json.member("line", if_known(frame.line));
}

void members(JsonWriter& json, const Caller& caller) {
  json.member("percent", caller.percent);
  members(json, caller.frame);
  json.member("module", caller.module);
  json.member("address", fmt::format("{:#x}", caller.address));
}

void members(JsonWriter& json, const Times& times) {
  json.member("elapsed_s", times.elapsed_s);
  const auto seconds = [&](std::string_view key, double value, bool is_known) {
    json.member(key, is_known ? std::optional{value} : std::nullopt);
  };
  seconds("cpu_s", times.cpu_s(), times.knows_cpu);
  seconds("user_s", times.user_s, times.knows_cpu);
  seconds("kernel_s", times.kernel_s, times.knows_cpu);
  seconds("waiting_s", times.waiting_s, times.knows_waiting);
  seconds("runnable_s", times.runnable_s, times.knows_waiting);
  json.member("paused_s", times.paused_s);
}

void members(JsonWriter& json, const Count& count) {
  json.member("event", count.event);
  // A count has more digits than the other numbers are given.
  if (count.value && !count.is_fractional && std::abs(*count.value) < 9e18) {
    json.member("value", std::llround(*count.value));
  } else {
    json.member("value", count.value);
  }
  json.member("unit", if_known(count.unit));
  json.member("running_percent", count.enabled_ns > 0 ? std::optional{count.running_percent()} : std::nullopt);
  json.member("status", name(count.status));
  json.member("time_s", count.time_s);
  json.member("scope", if_known(count.scope));
  json.member("cgroup", if_known(count.cgroup));
  json.member("spread_percent", count.spread_percent);
  json.member("formula", count.value ? if_known(count.formula) : std::nullopt);
  json.member("suspect", count.is_suspect);
}

void members(JsonWriter& json, const Verdict& verdict) {
  json.member("text", verdict.text);
  json.member("node", verdict.node);
  json.member("cause", name(verdict.cause));
}

void members(JsonWriter& json, const Node& node) {
  json.member("name", node.name);
  json.member("level", node.level);
  json.member("parent", node.parent);
  json.member("percent", node.percent);
  json.member("margin", node.margin);
  if (node.unit.empty()) return;
  constexpr std::array<std::string_view, 3> doubts{"", "out-of-range", "little-coverage"};
  json.member("unit", node.unit);
  json.member("flagged", node.is_flagged);
  json.member("coverage_percent", node.coverage_percent);
  json.member("doubt", if_known(doubts.at(static_cast<std::size_t>(node.doubt))));
}

void members(JsonWriter& json, const MetricValue& metric) {
  json.member("name", metric.name);
  json.member("value", metric.value);
  json.member("unit", if_known(metric.unit));
  json.member("flagged", metric.is_flagged);
  json.member("coverage_percent", metric.coverage_percent);
}

void members(JsonWriter& json, const Reason& reason) {
  json.member("cause", name(reason.cause));
  json.member("name", reason.name);
  json.member("seconds", reason.seconds);
}

void members(JsonWriter& json, const Observed& observed) {
  json.member("situation", if_known(observed.situation));
  json.member("footprint_bytes",
              observed.footprint_bytes ? std::optional{static_cast<u64>(*observed.footprint_bytes)} : std::nullopt);
  json.member("level", observed.level ? std::optional{name(*observed.level)} : std::nullopt);
  json.member("miss_percent", observed.miss_percent);
  json.member("taken_percent", observed.taken_percent);
  json.member("call", if_known(observed.call));
}

void members(JsonWriter& json, const SamplingSummary& sampling) {
  json.member("sampler", sampling.sampler);
  json.member("samples", sampling.samples);
  json.member("lost", sampling.lost);
  json.member("replays", sampling.replays);
  json.member("bursts", sampling.bursts);
  json.member("validated", sampling.validated);
}

void members(JsonWriter& json, const Part& part);
void members(JsonWriter& json, const Hotspot& spot);

template <class T>
void object(JsonWriter& json, std::string_view key, const T& item) {
  json.key(key);
  json.object([&] { members(json, item); });
}

template <class T>
void objects(JsonWriter& json, std::string_view key, const std::vector<T>& items) {
  whystall::objects(json, key, items, [&](const T& item) { members(json, item); });
}

void members(JsonWriter& json, const Part& part) {
  json.member("time_s", part.time_s);
  json.member("scope", if_known(part.scope));
  json.member("cpu_s", part.cpu_s);
  json.member("samples", part.samples);
  object(json, "verdict", part.verdict);
  objects(json, "breakdown", part.breakdown);
  objects(json, "metrics", part.metrics);
}

void members(JsonWriter& json, const Hotspot& spot) {
  json.member("percent", spot.percent);
  json.member("seconds", spot.seconds);
  json.member("cause", name(spot.cause));
  members(json, spot.frame);
  json.member("module", spot.module);
  json.member("address", fmt::format("{:#x}", spot.address));
  json.member("instruction", if_known(spot.instruction));
  json.member("source", if_known(spot.source));
  json.member("diffuse", spot.diffuse);
  objects(json, "frames", spot.frames);
  objects(json, "callers", spot.callers);
  object(json, "observed", spot.observed);
  json.member("seen", if_known(spot.seen));
  json.member("advice", if_known(spot.advice));
}

void write_machine(JsonWriter& json, const Result& result) {
  json.key("machine");
  json.object([&] {
    json.member("cpu", result.cpu);
    json.member("l1i_bytes", if_known(result.caches.code_bytes));
    json.member("l1d_bytes", if_known(result.caches.l1_bytes));
    json.member("l2_bytes", if_known(result.caches.l2_bytes));
    json.member("l3_bytes", if_known(result.caches.l3_bytes));
  });
}

}  // namespace

std::string result_document(const Result& result) {
  JsonWriter json;
  json.object([&] {
    json.member("schema", schema);
    json.member("method", result.method);
    strings(json, "command", result.command);
    json.member("exit_status", result.exit_status);
    json.member("runs", result.runs);
    write_machine(json, result);
    object(json, "sampling", result.sampling);
    object(json, "time", result.time);
    object(json, "verdict", result.verdict);
    objects(json, "breakdown", result.breakdown);
    objects(json, "metrics", result.metrics);
    json.member("tree_source", if_known(result.tree_source));
    json.member("located_by", if_known(result.located_by));
    objects(json, "reasons", result.reasons);
    objects(json, "parts", result.parts);
    objects(json, "hotspots", result.hotspots);
    objects(json, "counts", result.counts);
    write_findings(json, result.findings);
  });
  return json.text() + '\n';
}

}  // namespace whystall
