#include "collect/data/bindings.hpp"

namespace whystall {
namespace {

using LocationKind = LocationStep::Kind;

constexpr u64 address_bytes = 8;
constexpr std::size_t most_looks_at_variables = 3'000'000;
constexpr std::size_t most_bindings_on_one = 64;

bool holds_address(const CodeRange& range, u64 address) { return address >= range.start && address < range.end; }

std::optional<Linear> combined(LocationKind kind, const Linear& a, const Linear& b) {
  if (kind == LocationKind::add) return a + b;
  if (kind == LocationKind::subtract) return a - b;
  if (kind == LocationKind::multiply) return a * b;
  return b.is_constant() && b.constant >= 0 && b.constant < 32 ? std::optional{a * (i64{1} << b.constant)}
                                                               : std::nullopt;
}

Referent itself(const LocalVariable& variable) {
  return {variable.name, variable.type, Referent::Form::object, variable.is_own};
}

}  // namespace

bool is_in_scope(const LocalVariable& variable, u64 address) {
  return std::ranges::any_of(variable.scope, [&](const CodeRange& range) { return holds_address(range, address); });
}

Stretch stretch_of(const Linear& distance, u64 bytes) { return {distance.constant, distance.blurred().step, bytes}; }

Bindings::Bindings(ValueFlow& flow, FunctionVariables variables, DataTypes& types)
    : flow_{flow}, function_{std::move(variables)}, types_{types} {
  std::vector<Place> others;
  for (const LocalVariable& variable : function_.variables) {
    for (const VariablePlace& place : variable.places)
      (is_in_frame(place) ? frame_ : others).push_back({&variable, &place});
  }
  flow_.follow_slots([&](u32 item, const Linear& address) {
    const std::optional<Reached> found = in_frame(item, address, address_bytes);
    return found && found->points_to && found->in.is_own;
  });
  for (const Place& each : others) bind(each);
}

std::span<const Binding> Bindings::on(Unknown unknown) const {
  const auto found = by_unknown_.find(unknown);
  return found == by_unknown_.end() ? std::span<const Binding>{} : found->second;
}

// After `previous = cursor` both hold one value. But only the cursor held the values that were merged into it.
const Binding* Bindings::best_for(Unknown unknown) const {
  const std::vector<Linear> inputs =
      flow_.provenance_of(unknown).kind == Provenance::Kind::merge ? flow_.merged_into(unknown) : std::vector<Linear>{};
  const auto rank = [&](const Binding& each) {
    const auto was_held = [&](const Linear& input) {
      const std::optional<Unknown> value = input.sole();
      return value && std::ranges::count(on(*value), each.variable, &Binding::variable) > 0;
    };
    return std::tuple{each.data.type != TypeId{}, each.data.is_own, std::ranges::count_if(inputs, was_held),
                      each.is_from_merge};
  };
  const Binding* best = nullptr;
  for (const Binding& each : on(unknown)) {
    if (each.address.sole() && (best == nullptr || rank(each) > rank(*best))) best = &each;
  }
  return best;
}

bool Bindings::is_in_frame(const VariablePlace& place) const {
  const CallingConvention& convention = flow_.code().convention;
  const LocationStep& first = place.steps.front();
  return !place.is_value && place.steps.size() == 3 &&
         (first.kind == LocationKind::frame_base ||
          (first.kind == LocationKind::of_register &&
           convention.by_dwarf.at(static_cast<std::size_t>(first.number)) == convention.stack_pointer));
}

std::optional<Linear> Bindings::evaluate(const LocationSteps& steps, u32 item, bool may_use_frame) {
  const CallingConvention& convention = flow_.code().convention;
  std::vector<Linear> stack;
  const auto pop = [&] {
    Linear top = std::move(stack.back());
    stack.pop_back();
    return top;
  };
  for (const LocationStep& step : steps) {
    std::optional<Linear> value;
    if (step.kind == LocationKind::constant) {
      value = linear_of(step.number);
    } else if (step.kind == LocationKind::of_register || step.kind == LocationKind::at_entry) {
      const u8 id = convention.by_dwarf.at(static_cast<std::size_t>(step.number));
      if (id != no_register)
        value = step.kind == LocationKind::at_entry ? flow_.entry_value(id) : flow_.register_at(item, id);
    } else if (step.kind == LocationKind::caller_stack) {
      value = flow_.entry_value(convention.stack_pointer) + linear_of(convention.return_address_bytes);
    } else if (step.kind == LocationKind::frame_base) {
      if (may_use_frame) value = evaluate(function_.frame_base, item, false);
    } else if (step.kind == LocationKind::load) {
      if (!stack.empty()) value = flow_.slot_at(item, pop());
    } else if (stack.size() >= 2) {
      const Linear second = pop();
      value = combined(step.kind, pop(), second);
    }
    if (!value) return std::nullopt;
    stack.push_back(std::move(*value));
  }
  return stack.size() == 1 ? std::optional{pop()} : std::nullopt;
}

std::optional<Reached> Bindings::in_frame(u32 item, const Linear& address, u64 bytes) {
  std::optional<Reached> found;
  for (const auto& [variable, place] : frame_) {
    if (++looks_ > most_looks_at_variables) break;
    if (!holds_address(place->range, flow_.code().items[item].address) || (found && !variable->is_own)) continue;
    const std::optional<Linear> start = evaluate(place->steps, item);
    if (!start || start->terms.size() != 1 || start->step != 0 ||
        std::ranges::count(address.terms, start->terms[0]) == 0)
      continue;
    const Linear distance = address - *start;
    if (place->is_piece ? distance != Linear{} : static_cast<u64>(distance.constant) >= types_.at(variable->type).bytes)
      continue;
    found = reach_into(types_, language(), itself(*variable),
                       stretch_of(distance + linear_of(static_cast<i64>(place->offset)), bytes));
    if (found && variable->is_own) break;
  }
  return found;
}

// The variable may be an iterator or a smart pointer, whose pointer is a member.
std::optional<Referent> Bindings::pointer_in(const Place& held) {
  const std::optional<Reached> found =
      reach_into(types_, language(), itself(*held.variable), {static_cast<i64>(held.place->offset), 0, address_bytes});
  std::optional<Referent> data = found ? found->points_to : std::nullopt;
  if (data) data->is_own = held.variable->is_own;
  return data;
}

bool Bindings::may_change(const VariablePlace& place, u32 item) const {
  return flow_.code().items[item].starts_block || std::ranges::any_of(place.steps, [&](const LocationStep& step) {
           return step.kind == LocationKind::of_register &&
                  flow_.writes(item - 1, flow_.code().convention.by_dwarf.at(static_cast<std::size_t>(step.number)));
         });
}

void Bindings::bind(const Place& held) {
  const auto& [variable, place] = held;
  if (place->is_piece && !place->is_value) return;
  const std::optional<Referent> data = place->is_value ? pointer_in(held) : itself(*variable);
  const FunctionCode& code = flow_.code();
  const u32 first = code.item_from(place->range.start);
  if (!data || first == code.items.size() || code.items[first].address != place->range.start) return;
  const u32 end = std::max(code.item_from(place->range.end), first + 1);
  for (u32 item = first; item < end && ++looks_ < most_looks_at_variables; ++item) {
    const std::optional<Linear> address =
        item == first || may_change(*place, item) ? evaluate(place->steps, item) : std::nullopt;
    if (!address) continue;
    for (const Linear::Term& term : address->terms) {
      std::vector<Binding>& known = by_unknown_[term.unknown];
      auto same = std::ranges::find_if(known, [&](const Binding& each) {
        return each.variable == held.variable && each.address == *address && each.data.type == data->type;
      });
      if (term.factor != 1 || (same == known.end() && known.size() == most_bindings_on_one)) continue;
      if (same == known.end()) same = known.insert(same, {*address, *data, variable});
      const Provenance from = flow_.provenance_of(term.unknown);
      same->is_from_merge = same->is_from_merge || (from.kind == Provenance::Kind::merge && from.item == item);
    }
  }
}

}  // namespace whystall
