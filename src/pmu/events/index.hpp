// Entries in one block that is used as it lies on disk, so that a lookup parses nothing.
#pragma once

#include <memory>

#include "pmu/events/catalog.hpp"

namespace whystall {

class Index {
 public:
  // What searches need, without a copy.
  struct Key {
    std::string_view name, unit, terms, flags;

    [[nodiscard]] bool is_metric() const { return flags.starts_with("metric"); }
  };

  static Index of(const Loader& loaded);
  // Nothing if they are damaged, cut short or of another version. `owner` keeps them alive.
  static std::optional<Index> from_bytes(std::string_view bytes, std::shared_ptr<const void> owner = {});

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return entries_; }
  [[nodiscard]] Key key(std::size_t row) const { return {cell(row, 0), cell(row, 1), cell(row, 2), cell(row, 3)}; }
  [[nodiscard]] Entry entry(std::size_t row) const;
  // The events of that name, in any case. Those of better sources come first.
  [[nodiscard]] std::vector<Entry> events_called(std::string_view name) const;
  [[nodiscard]] std::vector<Problem> problems() const;
  // Whether every file that it was made from is as it was.
  [[nodiscard]] bool is_fresh() const;

 private:
  Index() = default;
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;

  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::string_view texts_;
  std::size_t entries_ = 0;
  std::size_t problems_ = 0;
  std::size_t stamps_ = 0;
};

// Takes the index from the cache, or else builds it and tries to leave it there. An empty folder means no cache.
Index cached_index(const std::string& folder, std::string_view key, const std::function<void(Loader&)>& build);

}  // namespace whystall
