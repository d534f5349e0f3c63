#include "platforms/runtime/loader/ptx_code.h"

#include <fmt/core.h>

#include <map>

#include "modules/common/text.h"
#include "modules/isa/ptx/program.h"
#include "platforms/runtime/loader/image_error.h"

namespace gputlm::code {
namespace {

using isa::DeviceCode;

/// The compiler's string literals and lookup tables, which are constant. Separately compiled files
/// may each have one of the same name.
bool is_compiler_generated(std::string_view name) {
  return starts_with(name, "$") || starts_with(name, "__");
}

/// Returns, for each variable of `ptx`, its storage in `sass`. It is nullopt for a variable that
/// needs its own: one that the linker has removed as unused, or a copy of a constant.
std::vector<std::optional<DeviceCode::Symbol>> match_variables(const DeviceCode& ptx,
                                                               const isa::sass::Program& sass) {
  const std::multimap<std::string_view, DeviceCode::Symbol> symbols = sass.get_variable_symbols();
  std::map<std::string_view, std::size_t> name_counts;
  for (const DeviceCode::Variable& variable : ptx.variables) ++name_counts[variable.name];
  std::vector<std::optional<DeviceCode::Symbol>> matches;
  for (const DeviceCode::Variable& variable : ptx.variables) {
    std::optional<DeviceCode::Symbol>& match = matches.emplace_back();
    const std::size_t symbol_count = symbols.count(variable.name);
    if (symbol_count == 0) continue;
    if (symbol_count > 1 || name_counts[variable.name] > 1) {
      if (is_compiler_generated(variable.name)) continue;
      throw InputError(fmt::format("{} has several variables named '{}'", ptx.file, variable.name));
    }
    match = symbols.find(variable.name)->second;
    if (match->size != variable.size) {
      throw InputError(fmt::format("variable '{}' has {} bytes in {} and {} in {}", variable.name,
                                   variable.size, ptx.file, match->size, sass.file));
    }
  }
  return matches;
}

Driver::Fallback link_fallback(const isa::sass::Program& sass, std::vector<PtxFile> files) {
  // The addresses are part of the text, so that a capture of a kernel keeps them.
  std::string& text = files.at(0).text;
  text.resize(std::min(text.find('\0'), text.size()));
  for (const auto& [name, address] : sass.get_function_addresses())
    text += isa::ptx::format_function_address(name, address);
  Driver::Code code = link_ptx(std::move(files), "");
  auto shared_variables = match_variables(*code.program, sass);
  return {std::move(code), std::move(shared_variables)};
}

}  // namespace

Driver::Code link_ptx(std::vector<PtxFile> files, const std::string& reason) {
  auto text = files.size() == 1 ? std::make_shared<const std::string>(files[0].text) : nullptr;
  std::vector<isa::ptx::Source> sources;
  sources.reserve(files.size());
  for (PtxFile& file : files) sources.push_back({std::move(file.text), std::move(file.name)});
  const auto link = [&] { return isa::ptx::link_sources(std::move(sources)); };
  return {classify_errors(ImageError::Cause::kInvalidPtx, link), reason, std::move(text)};
}

Driver::FallbackLoader make_ptx_fallback(std::shared_ptr<const isa::sass::Program> sass,
                                         PtxLoader load_files) {
  // The copies of the module on all GPUs share this.
  struct State {
    PtxLoader load_files;
    std::optional<Driver::Fallback> fallback;
  };
  return
      [sass = std::move(sass), state = std::make_shared<State>(State{std::move(load_files), {}})] {
        if (!state->fallback) state->fallback = link_fallback(*sass, state->load_files());
        return *state->fallback;
      };
}

}  // namespace gputlm::code
