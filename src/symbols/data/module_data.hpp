// What a module's symbols and DWARF say of its data. Addresses are as its symbols count.
#pragma once

#include "symbols/data/variables.hpp"
#include "symbols/debug_info.hpp"

namespace whystall {

struct GlobalVariable {
  std::string name;
  u64 address = 0;
  u64 bytes = 0;
  TypeId type{};
};

class ModuleData {
 public:
  ModuleData(const ElfFile& file, DebugInfo& debug) : file_{file}, debug_{debug}, definitions_{debug.dwarf()} {}
  ModuleData(const ModuleData&) = delete;
  ModuleData& operator=(const ModuleData&) = delete;

  DataTypes& types() { return types_; }
  const Symbol* symbol_at(u64 address) { return debug_.object_at(address); }
  // `user` is the address of code that touches it, whose unit is likely to describe it.
  std::optional<GlobalVariable> global_at(u64 address, u64 user);
  [[nodiscard]] std::optional<u64> address_in_got(u64 entry) const { return file_.address_in_got(entry); }
  // Only then can a plain number in the code be an address.
  [[nodiscard]] bool has_fixed_addresses() const { return file_.has_fixed_addresses(); }
  // Both are of the function at the address.
  FunctionVariables variables_at(u64 address);
  TypeId result_at(u64 address);

 private:
  const ElfFile& file_;
  DebugInfo& debug_;
  Definitions definitions_;
  DataTypes types_{definitions_};
};

}  // namespace whystall
