#include "collect/locator.hpp"

#include "collect/sampling/task_tree.hpp"
#include "pmu/events/attributes.hpp"
#include "pmu/events/resolve.hpp"
#include "pmu/metrics/definitions.hpp"

namespace whystall {

void Locator::aim(std::size_t core, const Entry& node, const std::vector<pid_t>& roots) {
  if (aimed_at_ == node.name) return;
  stop();
  aimed_at_ = node.name;
  const Platform& platform = sources_.platform();
  // A machine file's CPUs are not the ones that the program runs on.
  std::vector<int> cpus = read_machine(live_files().read).online_cpus;
  const std::vector<int>& own = sources_.core_pmu(core).cpus;
  std::erase_if(cpus, [&](int cpu) { return !own.empty() && !holds(own, cpu); });
  const Vendor vendor = platform.cores[core].cpu.id.vendor;
  for (const std::string& name :
       vendor == Vendor::arm ? std::vector<std::string>{} : locating_events(sources_.recipe(core), node)) {
    const ResolvedEvent event = resolve_quietly(sources_, name);
    const auto encoding = std::ranges::find(event.encodings, std::optional{core}, &Encoding::core);
    // Some of the vendor's choices are events that cannot be sampled precisely.
    if (encoding == event.encodings.end() ||
        (vendor == Vendor::intel && encoding->entry && is_from_catalog(*encoding->entry) &&
         encoding->entry->source_kind() == names_of(CatalogKind::intel).title && !encoding->entry->is("precise")))
      continue;
    TaskTree tree{roots};
    tree.scan();
    std::vector<pid_t> threads;
    for (const auto& [id, task] : tree.tasks()) threads.push_back(id.thread);
    Expected<EventSampler> sampler = EventSampler::open(attributes_of(event, *encoding, platform.cores.size() > 1),
                                                        threads, cpus, vendor == Vendor::amd);
    if (!sampler) continue;
    sampler_ = std::move(*sampler);
    located_.try_emplace(node.name, EventSamples{node.name, name});
    return;
  }
}

void Locator::collect() {
  constexpr std::size_t most_addresses = 100'000;
  if (!sampler_) return;
  EventSamples& located = located_.at(aimed_at_);
  for (const EventSampler::Hit& hit : sampler_->collect()) {
    const CodeAddress address = code_.space_of(hit.process).locate(hit.ip);
    if (located.weights.size() < most_addresses || located.weights.contains(address))
      located.weights[address] += hit.weight;
    ++located.samples;
  }
}

void Locator::stop() {
  collect();
  sampler_.reset();
  aimed_at_.clear();
}

std::vector<EventSamples> Locator::samples() const {
  std::vector<EventSamples> all;
  all.reserve(located_.size());
  for (const auto& [node, samples] : located_) all.push_back(samples);
  return all;
}

}  // namespace whystall
