#include "model/data.hpp"

#include <algorithm>

namespace whystall {

const DataMapping* mapping_at(const DataMappings& mappings, pid_t process, u64 address) {
  const auto found = std::ranges::upper_bound(mappings, std::pair{process, address}, {}, [](const DataMapping& each) {
    return std::pair{each.process, each.end};
  });
  return found != mappings.end() && found->process == process && found->start <= address ? &*found : nullptr;
}

}  // namespace whystall
