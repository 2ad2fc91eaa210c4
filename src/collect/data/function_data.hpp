// Names what a function's instructions touch, by following each address back to a variable.
#pragma once

#include <set>

#include "collect/data/bindings.hpp"
#include "symbols/data/module_data.hpp"

namespace whystall {

// The addresses that an instruction was seen to touch, if they lie in one global variable of its module.
using SeenInGlobal = std::function<std::optional<Linear>(u64 instruction)>;

// Addresses are as the module's symbols count.
class FunctionData {
 public:
  FunctionData(FunctionCode code, FunctionVariables variables, ModuleData& module, SeenInGlobal seen);

  std::optional<Reached> access_at(u64 address);
  // What the first argument of the call there points to.
  std::optional<Reached> argument_at(u64 address);

 private:
  // A value that is an address within some data.
  struct Pointer {
    Referent data;
    Linear offset{};
  };

  std::optional<Reached> accessed_by(u32 item, i64 offset, u64 bytes);
  std::optional<Reached> reach(u32 item, const Linear& address, u64 bytes);
  std::optional<Reached> through_variables(u32 item, const Linear& address, u64 bytes, Unknown base,
                                           std::optional<Reached> best);
  std::optional<Pointer> in_global(const Linear& address);
  std::optional<Pointer> pointer_in(const Linear& value);
  std::optional<Unknown> base_of(const Linear& value);
  std::optional<Pointer> pointer_for(Unknown unknown);
  std::optional<Pointer> by_provenance(Unknown unknown);
  std::optional<Pointer> loaded_by(u32 item, i64 offset);
  std::optional<Pointer> merged(Unknown unknown);
  std::optional<Pointer> by_store(Unknown unknown);
  std::optional<Reached> into(const std::optional<Pointer>& pointer, u64 bytes);

  ValueFlow flow_;
  ModuleData& module_;
  Bindings bindings_;
  SeenInGlobal seen_;
  std::map<Unknown, std::optional<Pointer>> pointers_;
  std::optional<std::map<Unknown, std::vector<u32>>> stores_;
  std::set<Unknown> sought_;  // those on the way to the one at hand
  std::size_t cycles_ = 0;    // the times that one of them was met again
  std::size_t effort_ = 0;    // for the access at hand
};

}  // namespace whystall
