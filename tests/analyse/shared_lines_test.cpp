#include "analyse/shared_lines.hpp"

#include <gtest/gtest.h>

#include "support/traces.hpp"

namespace whystall {
namespace {

// A thread that loads or stores one word over and over, in the second before `end_s`.
Trace hammering(ThreadId id, bool writes, u64 address, double end_s = 1, u64 stride = 0) {
  Trace trace =
      trace_of_loop({{{0x48, writes ? u8{0x89} : u8{0x8B}, 0x07}, [=](u64 turn) { return address + stride * turn; }}});
  trace.id = id;
  trace.time_s = end_s;
  return trace;
}

// A letter for each trace: whether it loses its line to another.
std::string losers_in(const Evidence& evidence) {
  std::vector<DecodedTrace> decoded;
  decoded.reserve(evidence.traces.size());
  for (const Trace& trace : evidence.traces) decoded.push_back(decode(trace, x86_decoder()));
  mark_shared_lines(evidence, decoded);
  std::string marks;
  for (const DecodedTrace& trace : decoded) marks += trace.steps[500].shared ? 'y' : 'n';
  return marks;
}

std::string losers_of(std::vector<Trace> traces, DataMappings mappings = {}) {
  return losers_in({{}, std::move(traces), {}, {}, std::move(mappings)});
}

TEST(SharedLines, NeedOneLineAWriterAndTheSameTime) {
  const Trace writer = hammering({1, 1}, true, 4096);
  EXPECT_EQ(losers_of({writer, hammering({1, 2}, true, 4104)}), "yy");
  EXPECT_EQ(losers_of({writer, hammering({1, 2}, false, 4152)}), "yy");
  EXPECT_EQ(losers_of({writer, hammering({1, 2}, true, 4160)}), "nn") << "the next line";
  EXPECT_EQ(losers_of({hammering({1, 1}, false, 4096), hammering({1, 2}, false, 4096)}), "nn") << "only read";
  EXPECT_EQ(losers_of({writer, hammering({1, 2}, true, 4096, 2)}), "nn") << "one after the other";
  EXPECT_EQ(losers_of({writer, writer}), "nn") << "one thread";
  EXPECT_EQ(losers_of({hammering({1, 1}, true, 4096, 1, 8), hammering({1, 2}, true, 4096, 1, 8)}), "nn") << "one pass";
}

TEST(SharedLines, ProcessesShareOnlyThroughAMapping) {
  const Trace parent = hammering({1, 1}, true, 0x2008);
  EXPECT_EQ(losers_of({parent, hammering({2, 2}, true, 0x2008)}), "nn");
  const std::vector<Trace> both{parent, hammering({2, 2}, true, 0x9000)};
  EXPECT_EQ(losers_of(both, {{1, 0x1000, 0x3000, "", 7, 0}, {2, 0x9000, 0xA000, "", 7, 0x1000}}), "yy");
  EXPECT_EQ(losers_of(both, {{1, 0x1000, 0x3000, "", 7, 0}, {2, 0x9000, 0xA000, "", 9, 0x1000}}), "nn");
}

// Thread 1 reads a line for a second. Thread 2 is sampled at a store to it, in the first periods of the run.
Evidence beside_sampled_store(CodeAddress store, u32 rivals_first_period, double reader_end_s = 1) {
  Evidence evidence{{}, {hammering({1, 1}, false, 4096, reader_end_s)}, {}, {}};
  for (u32 i = 0; i < 12; ++i) {
    evidence.touches.push_back({{1, 1}, i / 3, evidence.traces[0].sites[0].address, 4096, 8, false});
    evidence.touches.push_back({{1, 2}, rivals_first_period + i / 3, store, 4104, 8, true});
  }
  return evidence;
}

TEST(SharedLines, SamplesStandInForAThreadWithNoTrace) {
  const CodeAddress elsewhere = code_address(7, 99);
  EXPECT_EQ(losers_in(beside_sampled_store(elsewhere, 0)), "y");
  EXPECT_EQ(losers_in(beside_sampled_store(elsewhere, 4)), "n") << "they never met";
  EXPECT_EQ(losers_in(beside_sampled_store(elsewhere, 0, 3)), "n") << "the writing was over";
}

TEST(SharedLines, AStoreThatTheCodeJumpsPastIsNoWrite) {
  const CodeAddress store = code_address(7, 99);
  Evidence evidence = beside_sampled_store(store, 0);
  evidence.traces[0].sites[0].address = store + 3;
  EXPECT_EQ(losers_in(evidence), "n");
  evidence.samples[store] = {0.001, 1};
  EXPECT_EQ(losers_in(evidence), "y") << "a sample at the store shows that it ran";
}

}  // namespace
}  // namespace whystall
