#include "inspect/launch/element_type.hpp"

#include <map>

namespace headroom::inspect {
namespace {

struct ScalarSpellings {
  const char* name;  ///< As a demangled signature has it.
  Number number;
  const char* vector_stem;  ///< "uint", of uint1 to uint4.
  const char* others;
};

constexpr ScalarSpellings scalar_spellings[] = {
    {"bool", Number::u8, "", ""},
    {"char", Number::i8, "char", ""},
    {"signed char", Number::i8, "", "int8_t,i8"},
    {"unsigned char", Number::u8, "uchar", "uint8_t,uchar,u8"},
    {"short", Number::i16, "short", "short int,signed short,int16_t,i16"},
    {"unsigned short", Number::u16, "ushort", "unsigned short int,uint16_t,ushort,u16"},
    {"int", Number::i32, "int", "signed,signed int,int32_t,i32"},
    {"unsigned int", Number::u32, "uint", "unsigned,uint32_t,uint,u32"},
    {"long", Number::i64, "long", "long int,signed long,int64_t,ptrdiff_t,ssize_t,i64"},
    {"unsigned long", Number::u64, "ulong", "unsigned long int,uint64_t,size_t,ulong,u64"},
    {"long long", Number::i64, "longlong", "long long int,signed long long"},
    {"unsigned long long", Number::u64, "ulonglong", "unsigned long long int"},
    {"float", Number::f32, "float", "f32"},
    {"double", Number::f64, "double", "f64"},
    {"__half", Number::f16, "", "half,f16"},
    {"__nv_bfloat16", Number::bf16, "", "nv_bfloat16,bfloat16,bf16"},
};

using TypesByName = std::map<std::string, ElementType, std::less<>>;

TypesByName list_element_types() {
  TypesByName types;
  const auto add = [&](const ElementType& type, std::string_view others) {
    types[type.name] = type;
    for (const std::string_view other : split(others, ',')) {
      if (!other.empty()) types[std::string(other)] = type;
    }
  };
  for (const auto& [name, number, stem, others] : scalar_spellings) {
    add({name, number, 1}, others);
    for (int count = 1; count <= 4 && *stem != '\0'; ++count) {
      const std::string vector = stem + std::to_string(count);
      add({vector, number, count}, "");
      if (count < 4 || size_of(number) < 8) continue;
      for (const char* alignment : {"_16a", "_32a"}) add({vector + alignment, number, count}, "");
    }
  }
  add({"__half2", Number::f16, 2}, "half2");
  add({"__nv_bfloat162", Number::bf16, 2}, "nv_bfloat162,bfloat162");
  add({"float2", Number::f32, 2}, "cuComplex,cuFloatComplex");
  add({"double2", Number::f64, 2}, "cuDoubleComplex");
  return types;
}

const TypesByName& element_types() {
  static const TypesByName types = list_element_types();
  return types;
}

}  // namespace

std::optional<ElementType> element_type_named(std::string_view name) {
  if (name.starts_with("std::")) name.remove_prefix(5);
  const auto found = element_types().find(name);
  return found == element_types().end() ? std::nullopt : std::optional(found->second);
}

std::optional<ElementType> take_element_type(Scanner& scanner) {
  Scanner ahead = scanner;
  ahead.take_word("const");
  std::optional<ElementType> type;
  // Every start of a type of several words, such as "unsigned long long", is a type too.
  for (std::string words(ahead.take_name()); const auto longer = element_type_named(words);
       words.append(" ").append(ahead.take_name())) {
    type = longer;
    scanner = ahead;
  }
  return type;
}

std::vector<std::string> element_type_names() {
  std::vector<std::string> names;
  for (const auto& [name, type] : element_types()) names.push_back(name);
  return names;
}

}  // namespace headroom::inspect
