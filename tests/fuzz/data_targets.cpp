// What names data: the flow of values through any code, and the types and variables of any DWARF.
#include "fuzz/data_targets.hpp"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "collect/data/function_data.hpp"
#include "fuzz/targets.hpp"

namespace whystall {
namespace {

using namespace std::string_view_literals;

// An entry starts with one of these numbers. A reference is one byte, and counts from the start of the unit.
constexpr std::string_view abbreviations =
    "\1\x11\1\x11\1\x12\x0B\0\0"                 // unit: address, length
    "\2\x2E\1\x11\1\x12\x0B\x40\x18\0\0"         // function: address, length, frame base
    "\3\5\0\3\x08\x49\x11\2\x18\0\0"             // parameter: name, type, location
    "\4\x0F\0\x49\x11\0\0"                       // pointer: type
    "\5\x13\1\3\x08\x0B\x0B\0\0"                 // struct: name, size
    "\6\x0D\0\3\x08\x49\x11\x38\x0B\0\0"         // member: name, type, offset
    "\7\x24\0\3\x08\x0B\x0B\0\0"                 // scalar: name, size
    "\x08\x16\0\3\x08\x49\x11\0\0"               // typedef: name, type
    "\x09\1\1\x49\x11\0\0"                       // array: type
    "\x0A\x21\0\x37\x0B\0\0"                     // its dimension: count
    "\x0B\x17\1\x0B\x0B\0\0"                     // union: size
    "\x0C\x1D\1\x31\x11\x11\1\x12\x0B\0\0\0"sv;  // inlined call: origin, address, length

// All but `p` have a type that goes round in a circle.
constexpr std::string_view circular_entries =
    "\1\0\x10\0\0\0\0\0\0\x40"
    "\7int\0\x08"                                  // at 21
    "\5node\0\x10\6key\0\x15\0\6next\0\x32\x08\0"  // at 27: struct node { int key; node* next; }
    "\4\x1B"                                       // at 50: node*
    "\x08t\0\x34"                                  // at 52: typedef t t
    "\x09\x38\x0A\4\0"                             // at 56: an array of itself
    "\5s\0\x08\6s\0\x3D\0\0"                       // at 61: struct s { s s; }
    "\4\x34\4\x38\4\x3D"                           // at 71, 73 and 75: pointers to those three
    "\2\0\x10\0\0\0\0\0\0\x40\1\x9C"
    "\3p\0\x32\1\x55\3q\0\x47\1\x54\3r\0\x49\1\x51\3u\0\x4B\1\x52\0\0"sv;  // in rdi, rsi, rdx and rcx

// From [rdi+8], [rax], [rsi], [rdx] and [rcx].
constexpr auto five_loads =
    std::to_array<u8>({0x48, 0x8B, 0x47, 8, 0x48, 0x8B, 0, 0x48, 0x8B, 6, 0x48, 0x8B, 2, 0x48, 0x8B, 1});

template <class Value>
std::string raw(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string elf_with_entries(std::string_view entries) {
  const std::string unit = raw(static_cast<u32>(entries.size() + 7)).append("\4\0\0\0\0\0\x08"sv).append(entries);
  std::string body;
  std::string headers = raw(Elf64_Shdr{});
  const auto add = [&](u32 name, u32 type, std::string_view content) {
    headers += raw(Elf64_Shdr{name, type, 0, 0, sizeof(Elf64_Ehdr) + body.size(), content.size(), 0, 0, 1, 0});
    body.append(content).resize((body.size() + 7) / 8 * 8);
  };
  add(0, SHT_STRTAB, "\0.debug_abbrev\0.debug_info\0"sv);
  add(1, SHT_PROGBITS, abbreviations);
  add(15, SHT_PROGBITS, unit);
  const Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          ET_EXEC,
                          EM_X86_64,
                          EV_CURRENT,
                          0,
                          0,
                          sizeof header + body.size(),
                          0,
                          sizeof header,
                          0,
                          0,
                          sizeof(Elf64_Shdr),
                          4,
                          1};
  return raw(header) + body + headers;
}

void value_flow(std::string_view input) {
  for (const Decoder& decoder : {x86_decoder(), arm64_decoder()}) {
    ValueFlow flow{read_function({reinterpret_cast<const u8*>(input.data()), input.size()}, 4096, decoder)};
    flow.follow_slots([](u32 item, const Linear& /*address*/) { return item % 4 == 0; });
    for (u32 item = 0; item < flow.code().items.size(); ++item) {
      if (flow.code().items[item].instruction.accesses_memory())
        require(std::ranges::is_sorted(flow.address_at(item).terms, {}, &Linear::Term::unknown));
    }
  }
}

constexpr auto data_targets = std::to_array<FuzzTarget>({
    {"DWARF", [](std::string_view input) { require(names_with_dwarf(input).size() == 5); }, circular_entries},
    {"x86-64 functions", value_flow,
     "\x55\x48\x89\xE5\x48\x89\x7D\xF8\x48\x8B\x45\xF8\x48\x0F\xAF\xF2\x48\x0F\x44\xC1\x48\x8B\x04\xF0\x48\x83\xC6\x18"
     "\x75\xEA\xFF\xE0\xC3"},
    {"arm64 functions", value_flow,
     "\xE0\x07\x01\xA9\xE3\x0F\x40\xF9\x20\x0C\x03\x9B\x02\x84\x41\xF8\x01\x18\x01\x8B\xA1\xFF\xFF\x54"},
});

}  // namespace

std::vector<std::string> names_with_dwarf(std::string_view entries) {
  const std::string image = elf_with_entries(entries);
  const Descriptor memory{memfd_create("elf", 0)};
  require(write(memory.get(), image.data(), image.size()) == std::ssize(image));
  const Expected<ElfFile> file = ElfFile::open(memory, "");
  require(static_cast<bool>(file));
  DebugInfo debug{*file, ""};
  ModuleData module{*file, debug};
  const FunctionCode code = read_function(five_loads, 4096, x86_decoder());
  FunctionData function{code, module.variables_at(4096), module, [](u64 /*any*/) { return std::nullopt; }};
  std::vector<std::string> names;
  for (const FunctionCode::Item& item : code.items) {
    const Reached found = function.access_at(item.address).value_or(Reached{});
    names.push_back(found.in.name + " " + join(found.fields, " "));
  }
  return names;
}

std::span<const FuzzTarget> data_fuzz_targets() { return data_targets; }

}  // namespace whystall
