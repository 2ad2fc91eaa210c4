#include "collect/program_code.hpp"

#include <cerrno>
#include <csignal>

namespace whystall {

void ProgramCode::add(const Forked& fork) {
  const auto parent = spaces_.find(fork.parent.process);
  if (parent != spaces_.end()) spaces_[fork.child.process] = parent->second;
}

void ProgramCode::forget_ended_processes() {
  std::erase_if(spaces_,
                [&](const auto& entry) { return ended_.contains(entry.first) && ::kill(entry.first, 0) != 0; });
  ended_.clear();
  for (const auto& [process, space] : spaces_) {
    if (::kill(process, 0) != 0 && errno == ESRCH) ended_.insert(process);
  }
}

const AddressSpace& ProgramCode::space_of(pid_t process) const {
  const auto found = spaces_.find(process);
  return found != spaces_.end() ? found->second : no_space_;
}

void ProgramCode::keep_space(pid_t process) {
  constexpr std::size_t most_kept = 256;
  if (inspected_.size() < most_kept || inspected_.contains(process)) inspected_[process] = space_of(process);
}

const AddressSpace& ProgramCode::inspected_space_of(pid_t process) const {
  const auto found = inspected_.find(process);
  return found != inspected_.end() ? found->second : space_of(process);
}

std::optional<Instruction> ProgramCode::instruction_at(CodeAddress address) const {
  return decoder ? decoder->decode(modules.read(address, longest_instruction)) : std::nullopt;
}

std::optional<CodeAddress> ProgramCode::address_before(CodeAddress address) const {
  constexpr u64 wanted_bytes = 48;
  if (!decoder) return std::nullopt;
  // The second try stays within the page, in case the one before it cannot be read.
  for (const u64 bytes : {wanted_bytes, std::min(offset_of(address) % 4096, wanted_bytes)}) {
    const std::vector<u8> code = modules.read(address + -static_cast<i64>(bytes), static_cast<std::size_t>(bytes));
    if (code.size() != bytes) continue;
    if (const std::optional<std::size_t> length = decoder->length_of_last(code))
      return address + -static_cast<i64>(*length);
  }
  return std::nullopt;
}

}  // namespace whystall
