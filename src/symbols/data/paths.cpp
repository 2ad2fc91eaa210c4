#include "symbols/data/paths.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace whystall {
namespace {

using Fit = Reached::Fit;
using Member = DataType::Member;

constexpr int deepest_path = 40;
constexpr std::size_t most_fields_at_once = 32;
// A larger array inside a record is a structure of its own.
constexpr u64 largest_field_bytes = 512;

u64 wrapped(i64 offset, u64 bytes) {
  const auto size = static_cast<i64>(bytes);
  return static_cast<u64>((offset % size + size) % size);
}

class Descent {
 public:
  Descent(DataTypes& types, Language language, const Referent& from, Stretch access)
      : types_{types}, language_{language}, found_{from}, type_{from.type}, access_{access}, path_{from.name} {}

  std::optional<Reached> run() && {
    const DataType& top = types_.at(type_);
    if (top.kind == DataType::Kind::opaque) return found_;
    found_.fit = Fit::type;
    found_.field_type = top.name;
    if (top.kind != DataType::Kind::array && !enter(top))
      return found_.in.form == Referent::Form::object ? std::nullopt : std::optional{found_};
    if (top.kind == DataType::Kind::array && found_.in.form == Referent::Form::object && access_.step == 0 &&
        (access_.offset < 0 || (top.bytes > 0 && offset() >= top.bytes)))
      return std::nullopt;
    descend();
    return found_;
  }

 private:
  [[nodiscard]] u64 offset() const { return static_cast<u64>(access_.offset); }
  [[nodiscard]] std::string dot() const { return language_ == Language::fortran ? "%" : "."; }

  // A last array with room for one element at most is meant to run past its record.
  const Member* open_end(const DataType& record) {
    if (record.kind != DataType::Kind::record || record.members.empty()) return nullptr;
    const DataType& last = types_.at(record.members.back().type);
    const bool is_open = last.kind == DataType::Kind::array && last.bytes <= types_.at(last.element).bytes;
    return is_open && access_.offset >= 0 && offset() >= record.members.back().offset ? &record.members.back()
                                                                                      : nullptr;
  }

  void index(u64 element_bytes) {
    access_.offset = static_cast<i64>(wrapped(access_.offset, element_bytes));
    if (access_.step % element_bytes == 0) access_.step = 0;
    path_ += language_ == Language::fortran ? "()" : "[]";
    needs_arrow_ = false;
  }

  // False if the access is outside the type. A pointer may be to an array, but also to a part of something larger.
  bool enter(const DataType& top) {
    const bool is_pointer = found_.in.form == Referent::Form::pointer;
    needs_arrow_ = is_pointer && language_ == Language::c;
    if (open_end(top) != nullptr) return true;
    if (is_pointer && top.bytes > 0 && (top.members.empty() || (access_.step > 0 && access_.step % top.bytes == 0)))
      index(top.bytes);
    return offset() < top.bytes;
  }

  bool enter_element(const DataType& array) {
    const DataType& element = types_.at(array.element);
    // A library's class may keep its value in an array of bytes, and an element with no name needs its record's.
    const bool is_all = field_.empty() && (!field_offset_ || array.bytes == types_.at(found_.in.type).bytes);
    if (is_all ||
        (!field_.empty() && !element.name.empty() && (array.bytes == 0 || array.bytes > largest_field_bytes))) {
      if (!field_.empty()) found_.in.name = path_;
      found_.in.type = array.element;
      found_.field_type = element.name;
      field_.clear();
      field_offset_.reset();
    }
    if (element.bytes == 0) return false;
    index(element.bytes);
    if (element.members.empty() && element.kind != DataType::Kind::array) access_.step = 0;
    type_ = array.element;
    return true;
  }

  // With a step, the constant may be off by some rows, as in `a[i - 2][j]`, and so lie at the end of the array before.
  bool may_be_of_next(const Member& member, const DataType& record) {
    if (access_.step == 0 || &member == &record.members.back()) return false;
    const auto is_array = [&](const Member& each) { return types_.at(each.type).kind == DataType::Kind::array; };
    return is_array(member) && is_array(*std::next(&member)) && 2 * (offset() - member.offset) > member.bytes;
  }

  std::vector<const Member*> members_touched(const DataType& record) {
    if (const Member* end = open_end(record)) return {end};
    std::vector<const Member*> touched;
    for (const Member& each : record.members) {
      if (each.offset < offset() + access_.bytes && offset() < each.offset + std::max<u64>(each.bytes, 1))
        touched.push_back(&each);
    }
    return touched;
  }

  // Of a union's members, only one that has just the access's place and size can be meant.
  void choose_among(const std::vector<const Member*>& choices) {
    constexpr std::size_t most_choices = 16;
    if (choices.size() > most_choices || ++unions_ > 2) return;
    std::vector<Reached> fitting;
    for (const Member* choice : choices) {
      if (offset() < choice->offset) continue;
      Descent inner = *this;
      inner.found_.fields.clear();
      inner.step_into(*choice);
      inner.descend();
      if (inner.is_exact_) fitting.push_back(std::move(inner.found_));
    }
    const auto points = [](const Reached& each) { return each.points_to.has_value(); };
    is_exact_ = !fitting.empty();
    if (fitting.size() == 1) found_ = fitting[0];
    // Whatever is then used as an address was a pointer.
    else if (std::ranges::count_if(fitting, points) == 1)
      found_.points_to = std::ranges::find_if(fitting, points)->points_to;
  }

  void descend() {
    for (int depth = 0; depth < deepest_path; ++depth) {
      const DataType& type = types_.at(type_);
      if (!(type.kind == DataType::Kind::array ? enter_element(type) : enter_member(type))) break;
    }
  }

  void step_into(const Member& member) {
    if (!field_offset_) field_offset_ = offset();
    access_.offset -= static_cast<i64>(member.offset);
    if (!member.name.empty()) {
      const bool has_name = !found_.in.name.empty() || !field_.empty();
      path_ = (has_name ? path_ + (needs_arrow_ ? "->" : dot()) : types_.at(found_.in.type).name + "::") + member.name;
      field_ += (field_.empty() ? "" : dot()) + member.name;
      found_.field_type = types_.at(member.type).name;
      needs_arrow_ = false;
    }
    type_ = member.type;
  }

  bool enter_member(const DataType& type) {
    const std::vector<const Member*> touched = members_touched(type);
    if (type.kind == DataType::Kind::record && touched.size() == 1 && offset() >= touched[0]->offset) {
      if (may_be_of_next(*touched[0], type)) return false;
      step_into(*touched[0]);
      return true;
    }
    // A step that no array explains leaves the field open. So does an access to padding.
    const bool is_library = !type.members.empty() && type.members[0].name.empty();
    if (access_.step != 0 || (type.kind == DataType::Kind::record && touched.empty() && !is_library)) return false;
    finish(type, touched);
    return false;
  }

  void finish(const DataType& type, const std::vector<const Member*>& touched) {
    found_.fit = types_.at(found_.in.type).members.empty() ? Fit::element : Fit::field;
    if (found_.fit == Fit::field) found_.offset = field_offset_.value_or(offset());
    for (const Member* each :
         type.kind == DataType::Kind::record ? std::span{touched} : std::span<const Member* const>{}) {
      if (!each->name.empty() && found_.fields.size() < most_fields_at_once)
        found_.fields.push_back(field_ + (field_.empty() ? "" : dot()) + each->name);
    }
    // Bit-fields share their bytes, so any one of them may be meant.
    const auto overlaps = [](const Member* a, const Member* b) { return b->offset < a->offset + a->bytes; };
    if (std::ranges::adjacent_find(touched, overlaps) != touched.end() && !found_.fields.empty())
      found_.fields = {join(found_.fields, "|")};
    if (found_.fields.empty() && !field_.empty()) found_.fields = {field_};
    if (type.kind == DataType::Kind::alternatives) return choose_among(touched);
    is_exact_ = type.members.empty() && offset() == 0 && access_.bytes == type.bytes;
    if (!is_exact_ || !type.points()) return;
    const bool has_name = !found_.in.name.empty() || !field_.empty();
    found_.points_to = {has_name ? path_ : "", type.element,
                        type.kind == DataType::Kind::pointer ? Referent::Form::pointer : Referent::Form::reference,
                        found_.in.is_own || found_.in.name.empty(), found_.in.depth + 1};
  }

  DataTypes& types_;
  Language language_;
  Reached found_;
  TypeId type_;
  Stretch access_;  // within that type
  std::string path_;
  std::string field_;  // the end of the path, from the record on
  std::optional<u64> field_offset_;
  bool needs_arrow_ = false;
  bool is_exact_ = false;  // the access is of one whole scalar or pointer
  int unions_ = 0;
};

}  // namespace

std::optional<Reached> reach_into(DataTypes& types, Language language, const Referent& from, Stretch access) {
  return Descent{types, language, from, access}.run();
}

}  // namespace whystall
