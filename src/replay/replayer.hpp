#pragma once

#include <memory>
#include <span>

#include "base/problem.hpp"
#include "isa/instruction.hpp"
#include "replay/shadow_memory.hpp"

namespace whystall {

// Works out what a thread will execute next, from its registers and a private copy of its memory.
// The thread and its memory are never changed.
class Replayer {
 public:
  virtual ~Replayer() = default;

  // Does beforehand what it can of the next replay's work, so that the thread need not be held for that.
  virtual void warm_up() = 0;
  virtual void start(const FullRegisters& registers, ReadMemory memory) = 0;
  // Goes on for about `count` instructions. Returns false once it can go no further: at a system call,
  // unreadable memory, or an instruction that it cannot compute.
  virtual bool advance(std::size_t count) = 0;
  // Everything since `start`, valid until the next call of either function above.
  [[nodiscard]] virtual std::span<const Executed> executed() const = 0;
  [[nodiscard]] virtual std::span<const WordChange> changes() const = 0;
  [[nodiscard]] virtual Registers registers() const = 0;
};

// Fails on architectures other than x86-64, and where executable memory is denied.
Expected<std::unique_ptr<Replayer>> make_replayer();

}  // namespace whystall
