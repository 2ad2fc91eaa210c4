#include "isa/flow/function_code.hpp"

namespace whystall {
namespace {

bool falls_through(Flow flow) {
  return flow != Flow::jump && flow != Flow::indirect_jump && flow != Flow::ret && flow != Flow::trap;
}

bool is_padding(const FunctionCode::Item& item) {
  const Instruction& instruction = item.instruction;
  return instruction.flow == Flow::next && instruction.work == Work::move && !instruction.accesses_memory() &&
         instruction.writes.ids[0] == no_register;
}

void link_branches(FunctionCode& code) {
  for (u32 from = 0; from < code.items.size(); ++from) {
    const FunctionCode::Item& item = code.items[from];
    if (item.instruction.flow != Flow::conditional && item.instruction.flow != Flow::jump) continue;
    if (const std::optional<u32> to = code.item_at(item.address + static_cast<u64>(i64{item.instruction.target}))) {
      code.items[*to].starts_block = true;
      code.items[*to].comes_from.push_back(from);
    }
  }
}

// Jump tables are not read. Code that nothing else leads to is taken for a target of each indirect jump.
void link_the_rest(FunctionCode& code) {
  constexpr std::size_t most_tables = 64;
  std::vector<u32> tables;
  for (u32 at = 0; at < code.items.size() && tables.size() < most_tables; ++at) {
    if (code.items[at].instruction.flow == Flow::indirect_jump) tables.push_back(at);
  }
  bool is_reached = true;  // from the item before
  for (u32 at = 0; at < code.items.size(); ++at) {
    FunctionCode::Item& item = code.items[at];
    if (is_reached && at > 0 && item.starts_block) item.comes_from.push_back(at - 1);
    if (!is_reached && !item.starts_block && !is_padding(item)) item.comes_from = tables;
    item.starts_block = item.starts_block || !is_reached || at == 0;
    is_reached = (is_reached || !item.comes_from.empty()) && falls_through(item.instruction.flow);
  }
}

}  // namespace

u32 FunctionCode::item_from(u64 address) const {
  return static_cast<u32>(std::ranges::lower_bound(items, address, {}, &Item::address) - items.begin());
}

std::optional<u32> FunctionCode::item_at(u64 address) const {
  const u32 after = item_from(address + 1);
  if (after == 0 || address - items[after - 1].address >= items[after - 1].instruction.length) return std::nullopt;
  return after - 1;
}

FunctionCode read_function(Bytes code, u64 address, const Decoder& decoder) {
  FunctionCode function{{}, decoder.convention};
  while (const std::optional<Instruction> instruction = decoder.decode(code)) {
    function.items.push_back({address, *instruction, decoder.assignments(code, address)});
    code = code.subspan(instruction->length);
    address += instruction->length;
  }
  link_branches(function);
  link_the_rest(function);
  return function;
}

}  // namespace whystall
