// TEX, TLD, TLD4 and TXD. Their results and their sources are each in two runs of registers.
#include <algorithm>

#include "modules/common/text.h"
#include "modules/isa/sass/decoder.h"
#include "modules/isa/texture.h"

namespace gputlm::isa::sass {
namespace {

void append(Words& words, const Words& more) {
  for (const Operand word : more) words.push_back(word);
}

void read_shape(Decoder& d, SampleForm& form) {
  std::string_view name = d.arguments.take(Argument::kName).name;
  form.is_layered = starts_with(name, "ARRAY_");
  if (form.is_layered) take_until(name, "_");
  form.is_cube = name == "CUBE";
  d.refuse_unless(form.is_cube || name == "1D" || name == "2D" || name == "3D");
  form.axes = form.is_cube ? 3 : name[0] - '0';
}

void sample(Decoder& d) {
  SampleForm form;
  if (d.mnemonic() == "TLD") form.kind = SampleForm::kFetch;
  if (d.mnemonic() == "TLD4") {
    form.kind = SampleForm::kGather;
    form.gathered_channel = d.require_one_of({"R", "G", "B", "A"});
  }
  const bool is_scrambled = d.take("SCR");
  const bool has_handle = d.take("B");
  // No texture has more than one level of detail, so it does not matter which is asked for.
  const unsigned levels = d.take("LL") ? 1 : 0;
  d.ignore({"LZ", "NODEP", "NDV"});

  const Register later_results = d.arguments.take(Argument::kRegister).base;
  const Register first_results = d.arguments.take(Argument::kRegister).base;
  std::vector<Register> runs;
  while (d.arguments.next_is(Argument::kRegister)) runs.push_back(d.arguments.take().base);
  std::optional<Operand> handle;
  if (!runs.empty() && runs.back().kind == Register::kUniform) {
    handle = d.arguments.resolve_registers(runs.back(), 1)[0];
    runs.pop_back();
    d.refuse_unless(d.arguments.take(Argument::kInteger).value == 0);
  } else if (!has_handle) {
    const unsigned bank = d.arguments.take(Argument::kInteger).value;
    handle = d.out.banks.resolve_word(
        bank, d.arguments.take(Argument::kInteger).value * sizeof(Word), sizeof(Word), false);
    d.refuse_unless(handle && d.site.relocation == nullptr);
  }
  read_shape(d, form);
  if (d.arguments.has_next()) form.channels = d.arguments.take(Argument::kInteger).value & 0xf;
  d.refuse_unless(!runs.empty() && form.channels != 0);
  runs.resize(2);

  // The place, and then the handle and the level. Scrambled, the two runs are as even as can be.
  const unsigned place_words = form.axes + (form.is_layered ? 1 : 0);
  const bool has_gradient = d.mnemonic() == "TXD";
  const bool handle_leads = has_handle && has_gradient;
  const unsigned count = place_words + (has_handle ? 1 : 0) + levels;
  const unsigned in_first =
      is_scrambled ? ceil_div(count, 2) : place_words + (handle_leads ? 1 : 0);
  Words given = d.arguments.resolve_registers(runs[0], in_first);
  append(given, d.arguments.resolve_registers(runs[1], count - in_first));
  Words sources = handle ? *handle : given[handle_leads ? 0 : place_words];
  for (unsigned i = 0; i < place_words; ++i) sources.push_back(given[i + (handle_leads ? 1 : 0)]);
  // Only with a gradient does the layer follow the coordinates.
  if (has_gradient && form.is_layered)
    std::rotate(sources.end() - place_words, sources.end() - 1, sources.end());

  const unsigned channel_count = count_bits(form.channels);
  d.refuse_unless(!first_results.is_fixed() && (channel_count <= 2 || !later_results.is_fixed()));
  Words results = d.arguments.resolve_registers(first_results, std::min(channel_count, 2U));
  append(results, d.arguments.resolve_registers(later_results, channel_count - results.size()));
  d.emit(Opcode::kSample, Type::kU32, results, {sources}).offset = bit_cast<std::int64_t>(form);
}

}  // namespace

void add_texture_handlers(Handlers& handlers) {
  for (const char* name : {"TEX", "TLD", "TLD4", "TXD"}) handlers[name] = sample;
}

}  // namespace gputlm::isa::sass
