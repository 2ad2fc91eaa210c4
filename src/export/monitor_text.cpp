#include "export/monitor_text.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "model/result_fields.hpp"

namespace whystall {
namespace {

std::string labels_of(const TargetTotals& target) {
  return fmt::format(R"(kind="{}",target="{}")", target.kind,
                     replace_all(replace_all(printable(target.name), "\\", "\\\\"), "\"", "\\\""));
}

class Exposition {
 public:
  void begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("whystall_{}", name);
    heading_ =
        fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, name.ends_with("_total") ? "counter" : "gauge");
  }
  void add(double value, std::string_view labels = {}) {
    text_ += std::exchange(heading_, "") +
             fmt::format("{}{} {:.3f}\n", name_, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string heading_;  // it is written with the first value
  std::string text_;
};

}  // namespace

std::string prometheus_text(const MonitorSnapshot& snapshot) {
  Exposition out;
  out.begin("cpu_seconds_total", "CPU time, by what the CPU was waiting for.");
  for (const TargetTotals& target : snapshot.targets) {
    for (const auto& [method, seconds] : target.seconds) {
      for (const Cause cause : all_causes)
        out.add(seconds[cause], fmt::format(R"({},cause="{}",method="{}")", labels_of(target), name(cause), method));
    }
  }
  out.begin("last_measured_timestamp_seconds", "When the shares of the causes were last measured.");
  for (const TargetTotals& target : snapshot.targets) {
    if (target.measured_at_s) out.add(*target.measured_at_s, labels_of(target));
  }
  out.begin("finding", "What qualifies the latest measurement, by the id of the finding.");
  for (const TargetTotals& target : snapshot.targets) {
    for (const std::string& id : target.findings) out.add(1, fmt::format(R"({},id="{}")", labels_of(target), id));
  }
  for (const std::string& id : snapshot.findings) out.add(1, fmt::format(R"(kind="monitor",target="",id="{}")", id));
  const auto single = [&](std::string_view name, std::string_view help, double value) {
    out.begin(name, help);
    out.add(value);
  };
  single("last_update_timestamp_seconds", "When this file was written.", snapshot.written_at_s);
  single("overhead_cpu_seconds_total", "CPU time that the monitor has used.", snapshot.own_cpu_s);
  single("overhead_paused_seconds_total", "Time for which the monitor has held threads.", snapshot.paused_s);
  single("failed_writes_total", "Times that this file could not be written.",
         static_cast<double>(snapshot.failed_writes));
  return out.text();
}

std::string snapshot_json(const MonitorSnapshot& snapshot) {
  JsonWriter json;
  json.object([&] {
    json.member("time_s", Exact{snapshot.written_at_s});
    json.objects("targets", snapshot.targets, [&](const TargetTotals& target) {
      json.member("kind", target.kind);
      json.member("target", target.name);
      json.member("measured_at_s", target.measured_at_s ? std::optional{Exact{*target.measured_at_s}} : std::nullopt);
      json.key("methods");
      json.object([&] {
        for (const auto& each : target.seconds) {
          json.key(each.first);
          json.object([&] { write_member(json, "seconds", each.second); });
        }
      });
      json.member("findings", target.findings);
    });
    json.member("findings", snapshot.findings);
    json.member("overhead_cpu_s", snapshot.own_cpu_s);
    json.member("overhead_paused_s", snapshot.paused_s);
  });
  return without_layout(json.text()) + '\n';
}

}  // namespace whystall
