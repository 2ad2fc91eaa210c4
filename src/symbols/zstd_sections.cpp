#include "symbols/zstd_sections.hpp"

#include <gelf.h>
#include <zstd.h>
#include "base/shared_library.hpp"

namespace whystall {

std::optional<std::string> unpack_zstd_sections(Elf* elf, std::vector<std::vector<u8>>& storage) {
  constexpr u32 compressed_with_zstd = 2;
  constexpr u64 largest_section = 1024 * mib;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    GElf_Chdr packing;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_COMPRESSED) == 0 ||
        gelf_getchdr(section, &packing) == nullptr || packing.ch_type != compressed_with_zstd)
      continue;
    if (elf_compress(section, 0, 0) == 1) continue;  // a newer libelf can
    const Expected<SharedLibrary> zstd = SharedLibrary::load("libzstd.so.1", "libzstd1");
    if (!zstd) return "it is compressed with zstd, and libzstd cannot be loaded";
    if (packing.ch_size > largest_section) return "a compressed section is larger than the limit of 1 GiB";
    Elf_Data* data = elf_getdata(section, nullptr);
    const std::size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    std::vector<u8>& bytes = storage.emplace_back(static_cast<std::size_t>(packing.ch_size));
    if (WHYSTALL_FUNCTION(*zstd, ZSTD_decompress)(bytes.data(), bytes.size(),
                                                  static_cast<const u8*>(data->d_buf) + skipped,
                                                  data->d_size - skipped) != bytes.size())
      return "a compressed section is damaged";
    data->d_buf = bytes.data();
    data->d_size = bytes.size();
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~u64{SHF_COMPRESSED};
    gelf_update_shdr(section, &header);
  }
  return std::nullopt;
}

}  // namespace whystall
