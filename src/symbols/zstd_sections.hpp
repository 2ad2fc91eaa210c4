#pragma once

#include "symbols/elf_file.hpp"

namespace whystall {

// libdw unpacks debug sections that zlib compressed, but before version 0.189 not those of zstd. This puts unpacked
// copies in their place, which `storage` must keep for as long as the file is read. Returns why that failed, if it did.
std::optional<std::string> unpack_zstd_sections(Elf* elf, std::vector<std::vector<u8>>& storage);

}  // namespace whystall
