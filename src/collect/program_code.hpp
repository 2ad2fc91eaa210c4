#pragma once

#include <set>
#include "simulate/decoded.hpp"
#include "symbols/address_space.hpp"
#include "symbols/modules.hpp"

namespace whystall {

// The code of the measured processes: which module each has at an address, and the instructions there.
class ProgramCode {
 public:
  void add(const Mapping& mapping) { spaces_[mapping.process].map({mapping.start, mapping.end, modules.add(mapping)}); }
  void add(const Forked& fork);
  void forget_image(pid_t process) { spaces_.erase(process); }
  // Drops the processes that had already ended at the last call. Until then, their last samples may still arrive.
  void forget_ended_processes();

  [[nodiscard]] const AddressSpace& space_of(pid_t process) const;
  // Keeps a process's space as it is now, so that its data can be named after it has ended.
  void keep_space(pid_t process);
  [[nodiscard]] const AddressSpace& inspected_space_of(pid_t process) const;
  // Both give nothing where the code is unreadable or invalid.
  [[nodiscard]] std::optional<Instruction> instruction_at(CodeAddress address) const;
  [[nodiscard]] std::optional<CodeAddress> address_before(CodeAddress address) const;

  Modules modules;
  std::optional<Decoder> decoder = decoder_for(native_instruction_set);

 private:
  std::map<pid_t, AddressSpace> spaces_;
  std::map<pid_t, AddressSpace> inspected_;
  AddressSpace no_space_;
  std::set<pid_t> ended_;
};

}  // namespace whystall
