#include "platforms/runtime/nccl/kernel.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

namespace gputlm::nccl {

extern const char* const kKernelTemplate;

namespace {

static_assert(sizeof(plan::Header) == 16 && sizeof(plan::Block) == 4 && sizeof(plan::Task) == 32 &&
                  sizeof(plan::Step) == 64,
              "kernel.ptx knows the layout of a plan");

constexpr unsigned kVectorsAtOnce = 4;

struct ElementType {
  const char* name;  // PTX's.
  Bytes size;
  bool is_integer() const { return name[0] == 's' || name[0] == 'u'; }
};
constexpr ElementType kTypes[ncclNumTypes] = {{"s8", 1},  {"u8", 1},   {"s32", 4},  {"u32", 4},
                                              {"s64", 8}, {"u64", 8},  {"f16", 2},  {"f32", 4},
                                              {"f64", 8}, {"bf16", 2}, {"e4m3", 1}, {"e5m2", 1}};

/// `a = a <operation> b` for each element of word `index` of %a, and of the next if that has 64
/// bits. `b` names registers likewise, or is the scalar.
std::string apply(const ElementType& type, std::string operation, unsigned index, const char* b,
                  unsigned b_index) {
  if (operation == "mul" && type.is_integer()) operation = "mul.lo";
  const auto fill = [&](const char* text, unsigned shift = 0) {
    return fmt::format(fmt::runtime(text), fmt::arg("op", operation), fmt::arg("type", type.name),
                       fmt::arg("sign", type.name[0]), fmt::arg("shift", shift),
                       fmt::arg("a", fmt::format("%a{}", index)),
                       fmt::arg("a1", fmt::format("%a{}", index + 1)),
                       fmt::arg("b", fmt::format("%{}{}", b, b_index)),
                       fmt::arg("b1", fmt::format("%{}{}", b, b_index + 1)), fmt::arg("h", shift),
                       fmt::arg("g", shift + 2));
  };
  if (type.size == 8)
    return fill(
        "mov.b64 %x, {{{a}, {a1}}}; mov.b64 %y, {{{b}, {b1}}}; {op}.{type} %x, %x, %y; mov.b64 "
        "{{{a}, {a1}}}, %x;\n");
  if (type.size == 4) return fill("{op}.{type} {a}, {a}, {b};\n");
  if (type.size == 2) return fill("{op}.{type}x2 {a}, {a}, {b};\n");
  std::string text;
  if (type.is_integer()) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
      text += fill(
          "bfe.{sign}32 %t0, {a}, {shift}, 8; bfe.{sign}32 %t1, {b}, {shift}, 8; "
          "{op}.{sign}32 %t0, %t0, %t1; bfi.b32 {a}, %t0, {a}, {shift}, 8;\n",
          shift);
    }
    return text;
  }
  text = fill("mov.b32 {{%h0, %h1}}, {a}; mov.b32 {{%h2, %h3}}, {b};\n");
  for (const unsigned half : {0, 1}) {
    text += fill(
        "cvt.rn.f16x2.{type}x2 %t0, %h{h}; cvt.rn.f16x2.{type}x2 %t1, %h{g}; "
        "{op}.f16x2 %t0, %t0, %t1; cvt.rn.satfinite.{type}x2.f16x2 %h{h}, %t0;\n",
        half);
  }
  return text + fill("mov.b32 {a}, {{%h0, %h1}};\n");
}

/// Fills %scalar with copies of what scales the input, or divides the sum.
std::string load_scalar(Arithmetic arithmetic) {
  const ElementType& type = kTypes[arithmetic.type];
  std::string text;
  if (arithmetic.kind == Arithmetic::kScaledSum) {
    text = fmt::format(
        "ld.param.u64 %x, [plan]; ld.param.u32 %t0, [plan+8]; setp.ne.u32 %p, %t0, 0; "
        "@%p ld.global.u{} %x, [%x]; mov.b64 {{%scalar0, %scalar1}}, %x;\n",
        8 * type.size);
  } else if (arithmetic.kind != Arithmetic::kAverage) {
    return "";
  } else if (type.is_integer()) {
    text = "ld.param.u32 %scalar0, [plan+12]; mov.u32 %scalar1, 0;\n";
  } else if (type.size == 8) {
    text =
        "ld.param.u32 %t0, [plan+12]; cvt.rn.f64.u32 %x, %t0; rcp.rn.f64 %x, %x; mov.b64 "
        "{%scalar0, %scalar1}, %x;\n";
  } else {
    text = "ld.param.u32 %t0, [plan+12]; cvt.rn.f32.u32 %t0, %t0; rcp.rn.f32 %scalar0, %t0;\n";
    if (type.size == 2) text += fmt::format("cvt.rn.{}.f32 %h0, %scalar0;", type.name);
    if (type.size == 1)
      text += fmt::format("cvt.rn.satfinite.{}x2.f32 %h0, 0f00000000, %scalar0;", type.name);
    if (type.size <= 2) text += "cvt.u32.u16 %scalar0, %h0;\n";
  }
  return text + (type.size < 4 ? fmt::format("mul.lo.u32 %scalar0, %scalar0, {};\n",
                                             ~Word{0} / low_bits(8 * type.size))
                               : "");
}

/// Scales, combines and divides the first `words` of %a, as far as the step wants each.
std::string compute(Arithmetic arithmetic, unsigned words, const char* label) {
  constexpr const char* kCombinations[] = {"add", "mul", "max", "min", "add", "add"};
  if (arithmetic.kind == Arithmetic::kNone) return "";
  const ElementType& type = kTypes[arithmetic.type];
  const auto stage = [&](const char* condition, const char* operation, bool by_scalar) {
    std::string text = fmt::format("@!%{0} bra {1}_{0};\n", condition, label);
    for (unsigned word = 0; word < words; word += type.size == 8 ? 2 : 1)
      text += by_scalar ? apply(type, operation, word, "scalar", 0)
                        : apply(type, operation, word, "b", word);
    return text + fmt::format("{}_{}:\n", label, condition);
  };
  // As in NCCL, an average of integers divides their sum, and one of floats scales each of them.
  const bool divides = arithmetic.kind == Arithmetic::kAverage && type.is_integer();
  const bool scales = arithmetic.kind >= Arithmetic::kAverage && !divides;
  return (scales ? stage("scales", "mul", true) : "") +
         stage("combines", kCombinations[arithmetic.kind], false) +
         (divides ? stage("completes", "div", true) : "");
}

/// One turn of a loop in which each thread moves `count` items of `size` bytes, %stride apart and
/// below `limit`.
std::string move(Arithmetic arithmetic, Bytes size, unsigned count, const char* limit,
                 const char* label) {
  const unsigned words = ceil_div(size, sizeof(Word));
  const std::string form =
      words == 1 ? fmt::format("u{}", 8 * size) : fmt::format("v{}.b32", words);
  const auto accesses = [&](const char* condition, const char* base, bool loads, const char* bank) {
    std::string text =
        condition != nullptr ? fmt::format("@!%{} bra {}_{};\n", condition, label, base) : "";
    text += fmt::format("mad.wide.u32 %w0, %at, 1, %{};\n", base);
    for (unsigned item = 0; item < count; ++item) {
      std::string registers;
      for (unsigned word = 0; word < words; ++word)
        registers += fmt::format("{}%{}{}", word == 0 ? "" : ", ", bank, item * words + word);
      if (words > 1) registers = fmt::format("{{{}}}", registers);
      if (item != 0) text += "mad.wide.u32 %w0, %stride, 1, %w0; ";
      text += loads ? fmt::format("@%q{} ld.volatile.global.{} {}, [%w0];\n", item, form, registers)
                    : fmt::format("@%q{} st.global.{} [%w0], {};\n", item, form, registers);
    }
    return text + fmt::format("{}_{}:\n", label, base);
  };
  std::string text;
  for (unsigned item = 0; item < count; ++item)
    text += fmt::format("mad.lo.u32 %t0, %stride, {0}, %at; setp.lt.u32 %q{0}, %t0, {1};\n", item,
                        limit);
  return text + "selp.b64 %first, %source, %in, %reads;\n" + accesses(nullptr, "first", true, "a") +
         (arithmetic.kind != Arithmetic::kNone ? accesses("combines", "in", true, "b") : "") +
         compute(arithmetic, count * words, label) + accesses("sends", "out", false, "a") +
         accesses("writes", "destination", false, "a") +
         fmt::format("mad.lo.u32 %at, %stride, {}, %at;", count);
}

}  // namespace

Bytes size_of(ncclDataType_t type) { return kTypes[type].size; }

std::string Arithmetic::suffix() const {
  constexpr const char* kNames[] = {"sum", "prod", "max", "min", "avg", "premulsum"};
  return kind == kNone ? "" : fmt::format("_{}_{}", kNames[kind], kTypes[type].name);
}

std::string kernel_source(const std::string& name, Arithmetic arithmetic, Bytes plan_bytes,
                          unsigned architecture) {
  constexpr Bytes kVectorBytes = 16;
  const Bytes element = size_of(arithmetic.type);
  const std::pair<const char*, std::string> parts[] = {
      {"name", name},
      {"architecture", std::to_string(architecture)},
      {"plan_bytes", std::to_string(plan_bytes)},
      {"slots", std::to_string(connection::kSlots)},
      {"own_count", std::to_string(connection::kOwnCount)},
      {"counts_bytes", std::to_string(connection::kCountsBytes)},
      {"element_bytes", std::to_string(element)},
      {"load_scalar", load_scalar(arithmetic)},
      {"move_vectors", move(arithmetic, kVectorBytes, kVectorsAtOnce, "%vector_bytes", "V")},
      {"move_elements", move(arithmetic, element, kVectorsAtOnce, "%size", "E")}};
  std::string source = kKernelTemplate;
  for (const auto& [key, text] : parts) boost::replace_all(source, fmt::format("$({})", key), text);
  return source;
}

}  // namespace gputlm::nccl
