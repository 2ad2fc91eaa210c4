#include "support/recording.hpp"

#include <sstream>
#include <stdexcept>

namespace whystall {
namespace {

// Reading and writing share one list of each type's fields. Everything is a hexadecimal integer.
void fields(auto& site, auto each) requires std::same_as<std::decay_t<decltype(site)>, Site> {
  auto& in = site.instruction;
  auto& memory = in.memory;
  each(site.address, in.length, in.flow, in.work, in.fuses, in.condition, in.target);
  for (auto& id : in.reads.ids) each(id);
  for (auto& id : in.writes.ids) each(id);
  each(memory.from, memory.base, memory.index, memory.scale, memory.extension, memory.size, memory.reads, memory.writes,
       memory.advances_base, memory.displacement);
}

u64 pack(const Step& step) {
  u64 packed = u64{step.line_distance} << 16 | step.store_distance;
  for (const bool flag :
       {step.enters_page, step.shared, step.unobserved, step.streaming, step.mispredicted, step.taken})
    packed = packed << 1 | (flag ? 1 : 0);
  return (packed * 9 + static_cast<u64>(step.code) * 3 + static_cast<u64>(step.data));
}

Step unpack(u16 site, u64 packed) {
  const u64 rest = packed / 9;
  const auto flag = [&](int bit) { return (rest >> bit & 1) != 0; };
  Step step{site, static_cast<u16>(rest >> 6), static_cast<u16>(rest >> 22)};
  step.data = static_cast<Reach>(packed % 3);
  step.code = static_cast<Reach>(packed / 3 % 3);
  step.taken = flag(0);
  step.mispredicted = flag(1);
  step.streaming = flag(2);
  step.unobserved = flag(3);
  step.shared = flag(4);
  step.enters_page = flag(5);
  return step;
}

u64 nanoseconds(double seconds) { return static_cast<u64>(seconds * 1e9); }

}  // namespace

void write_recording(std::ostream& out, const Recording& recording) {
  const auto put = [&](auto... values) { ((out << ' ' << static_cast<u64>(values)), ...); };
  const Evidence& evidence = recording.evidence;
  const CacheSizes& caches = recording.caches;
  out << std::hex << "cpu " << recording.cpu.vendor;
  put(recording.cpu.family, recording.cpu.model, caches.code_bytes, caches.l1_bytes, caches.l2_bytes, caches.l3_bytes);
  for (const auto& [address, weight] : evidence.samples) {
    out << "\nsample";
    put(address, weight.samples, nanoseconds(weight.seconds));
  }
  for (const auto& [address, seen] : evidence.addresses) {
    out << "\ntouched";
    put(address);
    for (const DataAddress& data : seen.items()) put(data.address);
  }
  for (const Trace& trace : evidence.traces) {
    out << "\ntrace";
    put(nanoseconds(trace.weight_s));
    for (const Site& site : trace.sites) {
      out << "\nsite";
      fields(site, put);
    }
    out << "\nsteps";
    for (const Step& step : trace.steps) put(step.site, pack(step));
  }
  out << '\n';
}

Recording read_recording(std::istream& in) {
  Recording recording;
  Evidence& evidence = recording.evidence;
  for (std::string text; std::getline(in, text);) {
    std::istringstream line{text};
    std::string kind;
    line >> kind >> std::hex;
    const auto next = [&] {
      u64 value = 0;
      line >> value;
      return value;
    };
    const auto get = [&](auto&... values) { ((values = static_cast<std::decay_t<decltype(values)>>(next())), ...); };
    if (kind == "cpu") {
      line >> recording.cpu.vendor;
      CacheSizes& caches = recording.caches;
      get(recording.cpu.family, recording.cpu.model, caches.code_bytes, caches.l1_bytes, caches.l2_bytes,
          caches.l3_bytes);
    } else if (kind == "sample") {
      Weight& weight = evidence.samples[CodeAddress{next()}];
      weight.samples = next();
      weight.seconds = share(next(), 1e9);
    } else if (kind == "touched") {
      auto& seen = evidence.addresses[CodeAddress{next()}];
      while (!line.eof()) seen.add({1, next()});
    } else if (kind == "trace") {
      evidence.traces.emplace_back().weight_s = share(next() + 1, 1e9);
    } else if (kind == "site") {
      fields(evidence.traces.back().sites.emplace_back(), get);
    } else if (kind == "steps") {
      while (!line.eof()) {
        const auto site = static_cast<u16>(next());
        evidence.traces.back().steps.push_back(unpack(site, next()));
      }
    } else {
      throw std::runtime_error{"not a line of a recording: " + text};
    }
  }
  return recording;
}

}  // namespace whystall
