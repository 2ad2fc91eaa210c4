#pragma once

#include <ctime>
#include <map>

#include "base/handles.hpp"
#include "code/decoder.hpp"
#include "result/sample.hpp"

namespace whystall {

constexpr std::string_view generated_module = "[jit]";

struct Module {
  enum class Kind : u8 { unmapped, file, vdso, generated };

  Kind kind = Kind::unmapped;
  std::string path;
  Mapping mapping;  // the latest, through which a deleted file can still be reached
  bool sought = false;
  Descriptor file;
  std::optional<Problem> problem;  // why `file` is not open
  timespec modified{};
  std::map<u64, std::vector<u8>> pages;  // copied from the process, where there is no file
};

// The code of all measured processes, kept so that it can be read after they and their files have gone.
class Modules {
 public:
  Modules();

  // The code that the mapping starts with.
  CodeAddress add(const Mapping& mapping);
  // Opens the module's file, if it has one, while that still exists.
  void open(std::size_t module);
  // Secures the code at `address` while `process` still has it at `ip`.
  void preserve(CodeAddress address, pid_t process, u64 ip);

  [[nodiscard]] const Module& at(std::size_t module) const { return modules_.at(module); }
  [[nodiscard]] std::vector<u8> read(CodeAddress address, std::size_t size) const;
  [[nodiscard]] std::optional<Instruction> instruction_at(CodeAddress address) const;
  [[nodiscard]] std::optional<CodeAddress> address_before(CodeAddress address) const;
  [[nodiscard]] const std::optional<Decoder>& decoder() const { return decoder_; }

 private:
  void open_file(Module& module) const;

  std::optional<Decoder> decoder_ = native_decoder();
  std::time_t created_ = std::time(nullptr);
  std::vector<Module> modules_;
  std::map<std::pair<std::string, u64>, std::size_t> numbers_;
  std::size_t copied_pages_ = 0;
};

// Whether the file has been written to since it was opened.
bool has_changed(const Module& module);

}  // namespace whystall
