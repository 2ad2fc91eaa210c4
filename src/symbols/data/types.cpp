#include "symbols/data/types.hpp"

#include <bit>
#include <utility>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

using TypeKind = DataType::Kind;

constexpr int deepest_type = 48;
constexpr std::size_t most_members = 1000;
constexpr std::size_t longest_type_name = 160;
constexpr u64 largest_type_bytes = u64{1} << 46;
constexpr u64 pointer_bytes = 8;

// Rust's library gives its private fields ordinary names, so its wrappers are told by their own.
bool is_rust_wrapper(std::string_view name) {
  return name.starts_with('&') || name.starts_with('*') || name.starts_with("alloc::") || name.starts_with("Atomic") ||
         has_word("String Some RawTableInner", name) ||
         (contains(name, "<") &&
          has_word(
              "Vec RawVec RawVecInner VecDeque Box Rc RcBox RcInner Arc ArcInner Unique NonNull Option Cell RefCell "
              "UnsafeCell ManuallyDrop MaybeUninit Mutex RwLock Iter IterMut HashMap RawTable",
              cut(name, '<').first));
}

std::string shown_name(std::string_view member, bool is_wrapper) {
  const bool is_tuple_field = member.starts_with("__") && parse_integer(member.substr(2));
  if (is_wrapper || member.starts_with("_M_") || (member.starts_with("__") && !is_tuple_field)) return {};
  if (member.starts_with("_vptr")) return "(vtable)";
  return shorten(member.substr(is_tuple_field ? 2 : 0), longest_type_name);
}

struct Peeled {
  std::optional<Dwarf_Die> die;
  std::string_view alias{};           // the innermost typedef
  std::string_view standard_alias{};  // such as uint32_t
};

Peeled peeled(std::optional<Dwarf_Die> die) {
  constexpr std::array layers{DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type,
                              DW_TAG_atomic_type};
  Peeled found{die};
  for (int depth = 0; found.die && depth < deepest_type; ++depth) {
    if (const std::optional<Dwarf_Die> whole = referred_by(*found.die, DW_AT_signature)) found.die = whole;
    Dwarf_Die layer = *found.die;
    if (!holds(layers, dwarf_tag(&layer))) return found;
    const std::string_view name = name_of(layer);
    if (!name.empty()) found.alias = name;
    if (name.ends_with("_t") && !name.starts_with('_')) found.standard_alias = name;
    found.die = referred_by(layer, DW_AT_type);
  }
  return {};
}

std::string type_name(const Peeled& type, int depth = 0) {
  if (!type.die || depth > 4) return "void";
  Dwarf_Die die = *type.die;
  const int tag = dwarf_tag(&die);
  if (tag == DW_TAG_base_type && !type.standard_alias.empty()) return plain_type_name(type.standard_alias);
  if (!name_of(die).empty()) return plain_type_name(name_of(die));
  if (tag == DW_TAG_subroutine_type) return "function";
  const bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
  if (tag != DW_TAG_pointer_type && tag != DW_TAG_array_type && !is_reference) return plain_type_name(type.alias);
  return type_name(peeled(referred_by(die, DW_AT_type)), depth + 1) + (tag == DW_TAG_array_type ? "[]"
                                                                       : is_reference           ? "&"
                                                                                                : "*");
}

u64 size_of(Dwarf_Die& die) {
  Dwarf_Word bytes = 0;
  if (dwarf_tag(&die) != DW_TAG_array_type)
    bytes = number_of(die, DW_AT_byte_size);
  else if (dwarf_aggregate_size(&die, &bytes) != 0)
    bytes = 0;
  return bytes < largest_type_bytes ? bytes : 0;
}

// Nothing for a static member or a virtual base, which have no fixed place.
std::optional<u64> offset_in_record(Dwarf_Die& member) {
  Dwarf_Attribute place;
  Dwarf_Word offset = 0;
  if (dwarf_hasattr(&member, DW_AT_declaration) != 0) return std::nullopt;
  if (dwarf_attr(&member, DW_AT_data_member_location, &place) == nullptr) {
    offset = number_of(member, DW_AT_data_bit_offset) / 8;
  } else if (dwarf_formudata(&place, &offset) != 0) {
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(&place, &operations, &count) != 0 || count != 1 || operations->atom != DW_OP_plus_uconst)
      return std::nullopt;
    offset = operations->number;
  }
  return offset < largest_type_bytes ? std::optional{offset} : std::nullopt;
}

}  // namespace

std::string plain_type_name(std::string_view name) {
  std::string plain = replace_all(name.substr(0, 16 * longest_type_name), "(anonymous namespace)::", "");
  for (const std::string_view usual :
       {", std::allocator<", ", std::default_delete<", ", std::char_traits<", ", std::less<"}) {
    for (std::size_t start = 0; (start = plain.find(usual)) != std::string::npos;) {
      std::size_t end = start + usual.size();
      for (int open = 1; open > 0 && end < plain.size(); ++end)
        open += plain[end] == '<' ? 1 : plain[end] == '>' ? -1 : 0;
      plain.erase(start, end - start);
    }
  }
  return shorten(replace_all(replace_all(plain, " >", ">"), ", alloc::alloc::Global", ""), longest_type_name);
}

TypeId DataTypes::add(DataType type) {
  entries_.push_back({std::move(type)});
  return TypeId{static_cast<u32>(entries_.size() - 1)};
}

TypeId DataTypes::type_of(Dwarf_Die& die) {
  const Peeled type = peeled(referred_by(die, DW_AT_type));
  if (!type.die) return {};
  // A scalar is known by its typedef too.
  Dwarf_Die entry = *type.die;
  const bool is_alias = dwarf_tag(&entry) == DW_TAG_base_type && !type.standard_alias.empty();
  const auto [id, is_new] = ids_.try_emplace(is_alias ? type.standard_alias.data() : entry.addr);
  if (is_new) {
    id->second = add({.name = type_name(type)});
    entries_.back().unread = entry;
  }
  return id->second;
}

// A type that holds itself finds itself opaque.
const DataType& DataTypes::at(TypeId id) {
  Entry& entry = entries_.at(static_cast<u32>(id));
  if (!entry.unread || depth_ >= deepest_type) return entry.type;
  const Dwarf_Die die = *entry.unread;
  entry.unread.reset();
  ++depth_;
  DataType type = read(die);
  --depth_;
  type.name = std::move(entry.type.name);
  return entry.type = std::move(type);
}

DataType DataTypes::read(Dwarf_Die die) {
  const int tag = dwarf_tag(&die);
  switch (tag) {
    case DW_TAG_pointer_type: return {TypeKind::pointer, {}, pointer_bytes, pointer_bytes, type_of(die)};
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return {TypeKind::reference, {}, pointer_bytes, pointer_bytes, type_of(die)};
    case DW_TAG_array_type: return read_array(die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: break;
    default:
      return {size_of(die) > 0 ? TypeKind::scalar : TypeKind::opaque,
              {},
              size_of(die),
              std::bit_floor(std::clamp<u64>(size_of(die), 1, 16))};
  }
  if (dwarf_hasattr(&die, DW_AT_declaration) != 0) {
    const std::optional<Dwarf_Die> definition = definitions_.record(die);
    if (!definition) return {};
    die = *definition;
  }
  DataType record{tag == DW_TAG_union_type ? TypeKind::alternatives : TypeKind::record,
                  {},
                  size_of(die),
                  std::clamp<u64>(number_of(die, DW_AT_alignment), 1, 4096)};
  add_members(die, 0, record);
  std::ranges::stable_sort(record.members, {}, &DataType::Member::offset);
  if (language_of(die) == Language::rust && has_word("Vec VecDeque", cut(name_of(die), '<').first))
    see_through_rust_vector(die, record);
  return record;
}

DataType DataTypes::read_array(Dwarf_Die& die) {
  const TypeId element = type_of(die);
  // libdw would follow the element's type, round and round if that is the array itself.
  const u64 bytes = at(element).bytes > 0 ? size_of(die) : 0;
  if (dwarf_hasattr(&die, DW_AT_data_location) == 0)
    return {TypeKind::array, {}, bytes, at(element).alignment, element};
  // A Fortran descriptor starts with the address of its data. Its size is GNU Fortran's.
  u64 descriptor_bytes = 5 * pointer_bytes;
  each_child(die, [&](Dwarf_Die& /*dimension*/) { descriptor_bytes += 3 * pointer_bytes; });
  const TypeId pointer =
      add({TypeKind::reference, {}, pointer_bytes, pointer_bytes, add({TypeKind::array, {}, 0, 1, element})});
  return {TypeKind::record, {}, descriptor_bytes, pointer_bytes, {}, {{"", pointer, 0, pointer_bytes}}};
}

void DataTypes::add_member(Dwarf_Die& die, bool is_wrapper, DataType& record) {
  const std::optional<u64> offset = offset_in_record(die);
  if (!offset) return;
  const TypeId id = type_of(die);
  const DataType& type = at(id);
  record.alignment = std::max(record.alignment, type.alignment);
  const bool is_nameless = name_of(die).empty();
  if (is_nameless && type.kind == TypeKind::record) {  // a base class, or an anonymous struct
    for (const DataType::Member& inner : type.members) {
      if (record.members.size() < most_members)
        record.members.push_back({inner.name, inner.type, *offset + inner.offset, inner.bytes});
    }
    return;
  }
  std::string name = shown_name(name_of(die), is_wrapper);
  // An anonymous union goes by all its names.
  for (const DataType::Member& each : is_nameless ? std::span{type.members} : std::span<const DataType::Member>{}) {
    if (!each.name.empty()) name = shorten(name.empty() ? each.name : join({name, each.name}, "|"), longest_type_name);
  }
  const u64 bits = number_of(die, DW_AT_bit_size);
  const bool is_placed_by_bit = bits > 0 && bits <= 128 && dwarf_hasattr(&die, DW_AT_data_bit_offset) != 0;
  const u64 bytes = is_placed_by_bit ? (number_of(die, DW_AT_data_bit_offset) % 8 + bits + 7) / 8 : type.bytes;
  // An empty class takes no room.
  const bool is_empty = type.kind == TypeKind::record && type.members.empty() && type.bytes <= 1;
  if (!is_empty && record.members.size() < most_members)
    record.members.push_back({std::move(name), id, *offset, bytes});
}

void DataTypes::add_members(Dwarf_Die& scope, int depth, DataType& record) {
  const bool is_wrapper = depth > 0 || (language_of(scope) == Language::rust && is_rust_wrapper(name_of(scope)));
  each_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_member || tag == DW_TAG_inheritance) add_member(child, is_wrapper, record);
    if ((tag != DW_TAG_variant_part && tag != DW_TAG_variant) || depth > 2) return;
    record.kind = TypeKind::alternatives;  // a Rust enum
    add_members(child, depth + 1, record);
  });
}

// Its pointer is to bytes. Only a template parameter tells what they are.
void DataTypes::see_through_rust_vector(Dwarf_Die& die, DataType& vector) {
  TypeId element{};
  each_child(die, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_template_type_parameter && name_of(child) == "T") element = type_of(child);
  });
  std::vector<DataType::Member> parts = vector.members;
  for (std::size_t i = 0; i < parts.size() && i < most_members; ++i) {
    const DataType::Member part = parts[i];
    const DataType& type = at(part.type);
    for (const DataType::Member& inner : type.members)
      parts.push_back({{}, inner.type, part.offset + inner.offset, inner.bytes});
    if (!type.points()) continue;
    const TypeId pointer =
        add({TypeKind::reference, {}, pointer_bytes, pointer_bytes, add({TypeKind::array, {}, 0, 1, element})});
    vector.members = {{"", pointer, part.offset, pointer_bytes}};
    return;
  }
}

}  // namespace whystall
