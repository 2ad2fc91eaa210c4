#include "collect/sampling/mpi.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace whystall {
namespace {

bool starts_with_any(std::string_view path, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [name = file_name(path)](std::string_view start) { return name.starts_with(start); });
}

// Code that such a library calls while it spins.
bool is_helper(const Module& module) {
  return module.kind == ModuleKind::vdso ||
         starts_with_any(module.path, {"libc.so", "libc-", "libpthread", "libevent"});
}

}  // namespace

bool is_mpi_library(std::string_view path) {
  // Open MPI's reductions and file access are work.
  return starts_with_any(path, {"libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "libmca_common", "mca_",
                                "libucp.", "libuct", "libucs.", "libfabric", "libpsm", "libhcoll", "libucc."}) &&
         !starts_with_any(path, {"mca_op_", "mca_io_", "mca_fbtl_", "mca_fcoll_", "mca_fs_", "libmca_common_ompio"});
}

bool is_waiting_for_ranks(const Sample& sample, const AddressSpace& space, const Modules& modules) {
  if (sample.activity == Activity::page_fault) return false;
  const auto module_at = [&](u64 ip) -> const Module& { return modules.at(module_of(space.locate(ip))); };
  const Module& innermost = module_at(sample.registers.ip);
  if (is_mpi_library(innermost.path)) return true;
  if (!is_helper(innermost)) return false;
#if defined(__aarch64__)
  if (is_mpi_library(module_at(sample.registers.general[30]).path)) return true;
#endif
  // Unwinding every sample would cost too much. The nearest address of other code on the stack is nearly always the
  // caller's.
  const std::size_t words = std::min<std::size_t>(sample.stack.size() / sizeof(u64), 48);
  for (std::size_t word = 0; word < words; ++word) {
    const Module& caller = module_at(load<u64>(&sample.stack[word * sizeof(u64)]));
    if (caller.kind != ModuleKind::unmapped && !is_helper(caller)) return is_mpi_library(caller.path);
  }
  return false;
}

}  // namespace whystall
