#include "platforms/runtime/kernels/memory_access.h"

#include <algorithm>

#include "platforms/runtime/kernels/kernel_builder.h"

namespace gputlm::kernels {
namespace {

constexpr int kMaxAccessSize = 16;

const char* get_space_name(const Address& address) {
  return address.base.get_type() == Type::kInt64 ? "global" : "shared";
}

std::string get_access_suffix(int size) {
  return size <= 4 ? fmt::format("u{}", 8 * size) : fmt::format("v{}.b32", size / 4);
}

std::string format_words(const Values& words) {
  return words.size() == 1 ? words[0].get_text() : format_vector(words);
}

Value extract_half(const Value& word, int index) {
  const Values halves{allocate_register(Type::kBits16), allocate_register(Type::kBits16)};
  emit("mov.b32 {}, {}", format_vector(halves), word);
  return halves[index];
}

Value convert_half_to_float(const Value& word, int index) {
  Value result = allocate_register(Type::kFloat32);
  emit("cvt.f32.f16 {}, {}", result, extract_half(word, index));
  return result;
}

Value unpack_element(DataType type, const Values& words, int index) {
  const int byte_offset = index * get_size(type);
  const Value& word = words[byte_offset / 4];
  if (type == DataType::kF16) return convert_half_to_float(word, index % 2);
  if (type == DataType::kBf16)
    return (index % 2 == 0 ? word << 16 : word & ~0xffff).reinterpret(Type::kFloat32);
  if (get_size(type) == 4) return word.reinterpret(get_register_type(type));
  Value result = allocate_register(type == DataType::kF64 ? Type::kFloat64 : Type::kInt32);
  if (type == DataType::kF64) {
    emit("mov.b64 {}, {{{}, {}}}", result, word, words[byte_offset / 4 + 1]);
  } else if (type == DataType::kI8) {
    emit("bfe.s32 {}, {}, {}, 8", result, word, byte_offset % 4 * 8);
  } else {
    require_target(Target::kSm89);
    emit("cvt.rn.f16x2.{}x2 {}, {}", get_name(type), result, extract_half(word, index / 2 % 2));
    return convert_half_to_float(result, index % 2);
  }
  return result;
}

/// `values` are the 2 or 4 elements of one word, in the arithmetic type.
Value pack_word(DataType type, const Values& values) {
  Value word = allocate_register(Type::kInt32);
  if (get_size(type) == 2) {
    emit("cvt.rn.{}x2.f32 {}, {}, {}", get_name(type), word, values[1], values[0]);
  } else if (type == DataType::kI8) {
    emit("cvt.pack.sat.s8.s32.b32 {}, {}, {}, 0", word, values[3], values[2]);
    emit("cvt.pack.sat.s8.s32.b32 {0}, {1}, {2}, {0}", word, values[1], values[0]);
  } else {
    require_target(Target::kSm89);
    const Values halves{allocate_register(Type::kBits16), allocate_register(Type::kBits16)};
    for (const int half : {0, 1}) {
      emit("cvt.rn.satfinite.{}x2.f32 {}, {}, {}", get_name(type), halves[half],
           values[2 * half + 1], values[2 * half]);
    }
    emit("mov.b32 {}, {}", word, format_vector(halves));
  }
  return word;
}

}  // namespace

std::string format_address(const Address& address) {
  return fmt::format("[{}+{}]", address.base, address.offset);
}

Type get_register_type(DataType type) {
  const DataType arithmetic_type = get_traits(type).arithmetic_type;
  if (arithmetic_type == DataType::kI32) return Type::kInt32;
  return arithmetic_type == DataType::kF64 ? Type::kFloat64 : Type::kFloat32;
}

Values load_words(const Address& address, int size, const Value& guard) {
  Values words;
  for (int offset = 0; offset < size; offset += 4)
    words.push_back(guard.get_constant() == 1 ? allocate_register(Type::kInt32) : Variable(0));
  emit_guarded(guard, "ld.{}.{} {}, {}", get_space_name(address), get_access_suffix(size),
               format_words(words), format_address(address));
  return words;
}

void store_words(const Address& address, int size, const Values& words, const Value& guard) {
  emit_guarded(guard, "st.{}.{} {}, {}", get_space_name(address), get_access_suffix(size),
               format_address(address), format_words(words));
}

Values unpack_elements(DataType type, const Values& words, int count) {
  Values values;
  for (int index = 0; index < count; ++index) values.push_back(unpack_element(type, words, index));
  return values;
}

Values pack_elements(DataType type, const Values& values) {
  Values words;
  Values pending;
  for (const Value& value : values) {
    pending.push_back(convert(value, get_register_type(type)));
    if (type == DataType::kF64) {
      const Values halves{allocate_register(Type::kInt32), allocate_register(Type::kInt32)};
      emit("mov.b64 {}, {}", format_vector(halves), pending[0].reinterpret(Type::kInt64));
      words.insert(words.end(), halves.begin(), halves.end());
    } else if (get_size(type) == 4) {
      words.push_back(pending[0].reinterpret(Type::kInt32));
    } else {
      const std::size_t elements_per_word = 4 / get_size(type);
      if (pending.size() < elements_per_word && &value != &values.back()) continue;
      pending.resize(elements_per_word, make_constant(get_register_type(type), 0));
      words.push_back(pack_word(type, pending));
    }
    pending.clear();
  }
  return words;
}

Values load_elements(DataType type, const Address& address, int count, const Value& guard) {
  const int size = count * get_size(type);
  Values words;
  for (int offset = 0; offset < size; offset += kMaxAccessSize) {
    const Values part =
        load_words({address.base, address.offset + offset}, std::min(size, kMaxAccessSize), guard);
    words.insert(words.end(), part.begin(), part.end());
  }
  return unpack_elements(type, words, count);
}

void store_elements(DataType type, const Address& address, const Values& values,
                    const Value& guard) {
  const int size = static_cast<int>(values.size()) * get_size(type);
  const Values words = pack_elements(type, values);
  for (int offset = 0; offset < size; offset += kMaxAccessSize) {
    const auto first = words.begin() + offset / 4;
    store_words({address.base, address.offset + offset}, std::min(size, kMaxAccessSize),
                {first, first + std::min<std::size_t>(words.size(), kMaxAccessSize / 4)}, guard);
  }
}

Value load_int64(const Address& address) {
  Value result = allocate_register(Type::kInt64);
  emit("ld.{}.u64 {}, {}", get_space_name(address), result, format_address(address));
  return result;
}

}  // namespace gputlm::kernels
