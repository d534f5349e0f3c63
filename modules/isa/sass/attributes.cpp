#include "modules/isa/sass/attributes.h"

#include <fmt/core.h>

#include <cstring>

#include "modules/common/error.h"

namespace gputlm::isa::sass {
namespace {

enum Attribute : std::uint8_t {
  kMaxThreads = 0x05,
  kParameterBank = 0x0a,
  kExterns = 0x0f,
  kRequiredThreads = 0x10,
  kMinStackSize = 0x12,
  kParameter = 0x17,
  kRegisterCount = 0x2f,
  kClusterShape = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterBlocks = 0x3f,
  kLargeParameter = 0x45,
};

class Value {
 public:
  explicit Value(std::string_view bytes) : bytes_(bytes) {}

  template <typename T>
  T at(std::size_t offset) const {
    if (offset + sizeof(T) > bytes_.size()) {
      throw InputError(
          fmt::format("a .nv.info attribute is truncated: it has {} bytes; expected at least {}",
                      bytes_.size(), offset + sizeof(T)));
    }
    T value;
    std::memcpy(&value, bytes_.data() + offset, sizeof(T));
    return value;
  }
  Word word(std::size_t index) const { return at<Word>(index * sizeof(Word)); }
  std::uint16_t half(std::size_t index) const { return at<std::uint16_t>(index * 2); }
  Dim3 extent() const { return {word(0), word(1), word(2)}; }
  std::size_t words() const { return bytes_.size() / sizeof(Word); }

 private:
  std::string_view bytes_;
};

/// An entry is a format, an attribute and 16 bits, which in one format count the bytes that follow.
template <typename Visitor>
void for_each_entry(std::string_view bytes, Visitor visit) {
  constexpr std::uint8_t kSized = 4;
  constexpr std::size_t kHeaderBytes = 4;
  while (!bytes.empty()) {
    const Value header(bytes);
    const std::size_t count = header.half(1);
    const std::size_t size = header.at<std::uint8_t>(0) == kSized ? count : 0;
    visit(header.at<Attribute>(1), Value(bytes.substr(kHeaderBytes, size)));
    bytes.remove_prefix(std::min(kHeaderBytes + size, bytes.size()));
  }
}

void add_parameter(Attributes& attributes, std::size_t ordinal, Bytes offset, Bytes size) {
  attributes.parameters.resize(std::max(attributes.parameters.size(), ordinal + 1));
  attributes.parameters[ordinal] = {fmt::format("parameter {}", ordinal + 1),
                                    Parameter::Kind::kBits, offset, size};
}

}  // namespace

void read_own_attributes(const Cubin::Section& section, Attributes& attributes) {
  for_each_entry(section.bytes, [&](Attribute attribute, const Value& value) {
    switch (attribute) {
      case kMaxThreads: attributes.max_threads = value.extent().volume(); break;
      case kRequiredThreads: attributes.required_block = value.extent(); break;
      case kParameterBank:
        attributes.first_parameter = value.half(2);
        attributes.parameter_bytes = value.half(3);
        break;
      case kParameter:
        return add_parameter(attributes, value.half(2), value.half(3), value.word(2) >> 18);
      case kLargeParameter:
        return add_parameter(attributes, value.half(2), value.half(3), value.half(4));
      case kExterns:
        for (std::size_t i = 0; i < value.words(); ++i) attributes.externs.push_back(value.word(i));
        break;
      case kClusterShape: attributes.cluster.shape = value.extent(); break;
      case kExplicitCluster: attributes.cluster.is_required = true; break;
      case kMaxClusterBlocks: attributes.cluster.max_blocks = value.word(0); break;
      default: break;
    }
  });
  for (const Parameter& parameter : attributes.parameters) {
    if (parameter.offset + parameter.size > attributes.parameter_bytes) {
      throw InputError(fmt::format(
          "{}: {} has {} bytes at offset {}, outside the {} bytes of the parameters", section.name,
          parameter.name, parameter.size, parameter.offset, attributes.parameter_bytes));
    }
  }
}

void read_shared_attributes(const Cubin::Section& section, std::vector<Attributes>& of_symbol) {
  constexpr Word kUnbounded = ~Word{0};
  for_each_entry(section.bytes, [&](Attribute attribute, const Value& value) {
    if (attribute != kRegisterCount && attribute != kMinStackSize) return;
    if (value.word(0) >= of_symbol.size()) {
      throw InputError(
          fmt::format("{}: an attribute is for symbol {}, but the cubin has {} symbols",
                      section.name, value.word(0), of_symbol.size()));
    }
    Attributes& attributes = of_symbol[value.word(0)];
    if (attribute == kRegisterCount) attributes.registers = value.word(1);
    if (attribute == kMinStackSize && value.word(1) != kUnbounded)
      attributes.stack_bytes = value.word(1);
  });
}

}  // namespace gputlm::isa::sass
