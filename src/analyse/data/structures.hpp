// Groups loads and stores by the data that they touch, so that each structure gets its own time, size and layout.
#pragma once

#include "analyse/code_map.hpp"
#include "analyse/data/site_uses.hpp"

namespace whystall {

struct Structure {
  std::vector<const SiteUse*> sites;  // the largest stall first
  const DataLayout* type = nullptr;
  double stall_share = 0;  // of the user time
  std::map<pid_t, AddressRange> ranges{};
  std::size_t places = 0;

  [[nodiscard]] std::set<CodeAddress> addresses() const;
};

class Structures {
 public:
  Structures(const Profile& profile, const std::vector<TraceModel>& models, const Estimate& estimate,
             const Times& time);
  Structures(const Structures&) = delete;
  Structures& operator=(const Structures&) = delete;

  // The largest stall first.
  [[nodiscard]] const std::vector<Structure>& all() const { return all_; }
  // Null if the instruction is in none.
  [[nodiscard]] const Structure* at(CodeAddress site) const;
  // Never more than the program's resident memory. Nothing if no address was seen.
  [[nodiscard]] std::optional<u64> footprint_of(const Structure& structure) const;
  // With the name that `first` has for it, and the fields that these sites use.
  [[nodiscard]] DataUse use_of(const Structure& structure, CodeAddress first, const std::set<CodeAddress>& sites) const;
  // Its record's fields, if they are known. The hot ones are those that these sites often touch.
  [[nodiscard]] std::vector<PlacedField> layout_of(const Structure& structure,
                                                   const std::set<CodeAddress>& sites) const;
  [[nodiscard]] std::vector<DataRow> table(CodeMap& code) const;

 private:
  const Profile& profile_;
  Times time_;
  std::map<CodeAddress, SiteUse> uses_;
  std::vector<Structure> all_;
  std::map<CodeAddress, std::size_t> indices_;
};

// A figure for a footprint can be no more than this.
double within_resident(double bytes, const Paging& paging);

}  // namespace whystall
