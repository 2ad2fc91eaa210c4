// name_accesses PROGRAM SOURCE: names every load and store of one source file without running it, so that the code of
// any compiler, for either architecture, can be checked exactly. Each row has the line, variable, type and fields.
#include <elf.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "collect/data/function_data.hpp"

namespace whystall {
namespace {

int line_in(const std::vector<Frame>& frames, std::string_view source) {
  const auto own = std::ranges::find_if(frames, [&](const Frame& each) { return each.file.ends_with(source); });
  return own == frames.end() ? 0 : own->line;
}

void name_all(const std::string& path, std::string_view source) {
  const Expected<ElfFile> file = ElfFile::open(path);
  const Expected<std::string> content = read_file(path);
  if (!file || !content) return;
  const Bytes image{reinterpret_cast<const u8*>(content->data()), content->size()};
  const Decoder decoder = load<Elf64_Ehdr>(image.data()).e_machine == EM_AARCH64 ? arm64_decoder() : x86_decoder();
  const std::vector<Segment> segments = file->segments();
  const Segment text = *std::ranges::find(segments, true, &Segment::is_code);
  DebugInfo debug{*file, path};
  ModuleData module{*file, debug};
  for (const Symbol& symbol : file->functions()) {
    if (line_in(debug.frames_at(symbol.address), source) == 0) continue;
    const FunctionCode code =
        read_function(image.subspan(symbol.address - text.address + text.offset, symbol.size), symbol.address, decoder);
    if (code.items.empty()) continue;
    FunctionData function{code, module.variables_at(symbol.address), module, [](u64 /*any*/) { return std::nullopt; }};
    for (const FunctionCode::Item& item : code.items) {
      const std::optional<Reached> found =
          item.instruction.is_call() ? function.argument_at(item.address) : function.access_at(item.address);
      if (!found) continue;
      for (const Frame& frame : debug.frames_at(item.address)) {
        if (!frame.file.ends_with(source)) continue;
        fmt::print("{}\t{}\t{}\t{}\n", frame.line, found->in.name, module.types().at(found->in.type).name,
                   fmt::join(found->fields, ","));
      }
    }
  }
}

}  // namespace
}  // namespace whystall

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  whystall::name_all(argv[1], argv[2]);
  return 0;
}
