#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "modules/isa/ptx/builder.h"
#include "modules/isa/ptx/lower.h"

namespace gputlm::isa::ptx {

/// What a name stands for.
struct Symbol {
  const Declaration* declaration = nullptr;
  std::vector<Operand> words;    // The contents of a register, or of a parameter of a call.
  Address offset = 0;            // Anything else's address within its state space,
  std::optional<Operand> frame;  // or from this register, for a device function's local variable.

  StateSpace space() const { return frame ? StateSpace::kLocal : declaration->space; }
  bool is_dynamic_shared() const {
    return space() == StateSpace::kShared && declaration->elements == 0;
  }
};

/// The names in scope while a kernel and its callees are decoded. Storage is assigned on first
/// use, so what a kernel never mentions costs it no registers, shared memory or occupancy.
class Symbols {
 public:
  /// The function being decoded.
  struct Routine {
    Program::Entity entity;
    std::optional<Operand> frame;  // Where its local variables start. A kernel's start at zero.
    Bytes frame_bytes = 0;         // Assigned so far.
    Builder::LabelId epilogue = 0;
    std::vector<std::uint32_t> callees;
  };

  Symbols(const Program& program, const GlobalAddresses& globals, Builder& builder)
      : program_(program), globals_(globals), builder_(builder) {}

  const Program& program() const { return program_; }
  /// Functions are numbered as they are first called, from the kernel's zero.
  std::uint32_t number_of(const Program::Entity& function);
  const std::vector<Program::Entity>& functions() const { return functions_; }

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }

  void declare(const Declaration& declaration);
  void declare_kernel_parameter(const Declaration& declaration);
  /// For a device function's parameter whose address is taken, which must be in local memory.
  const Symbol& declare_in_frame(const Declaration& declaration);
  /// False if the scope already has this label.
  bool declare_label(const Label& label);

  /// Null if there is no such variable, or it has no storage.
  const Symbol* find(std::string_view name);
  const Program::Entity* find_function(std::string_view name) const;
  std::optional<Address> function_address(std::string_view name) const;
  bool is_undefined(std::string_view name) const;
  std::optional<Builder::LabelId> find_label(std::string_view name) const;
  /// Empty if `name` is not a jump table.
  std::vector<std::string_view> branch_targets(std::string_view name) const;

  struct AddressRange {
    Address start;
    Bytes size;
  };
  /// The generic addresses of the program's .const variables, which are stored in global memory.
  std::vector<AddressRange> get_constant_ranges() const;

  /// The scratch space that cooperative groups expect the driver to have reserved.
  Address reserved_shared();
  /// Pads the kernel's static shared memory to where its dynamic shared memory starts.
  void finish();

  Routine routine;

 private:
  struct NamedLabel {
    const Label* label;
    Builder::LabelId id;
  };
  struct Names {
    std::unordered_map<std::string_view, const Declaration*> single;
    std::unordered_map<std::string_view, const Declaration*> ranges;  // %r<n>, by prefix.
    std::unordered_map<std::string_view, Symbol> used;
    std::unordered_map<std::string_view, NamedLabel> labels;
  };
  static const Declaration* find_declaration(const Names& names, std::string_view name);
  const NamedLabel* named_label(std::string_view name) const;
  const Symbol* find_at_top_level(std::string_view name);
  std::optional<Symbol> allocate(const Declaration& declaration);

  const Program& program_;
  const GlobalAddresses& globals_;
  Builder& builder_;
  std::deque<Names> scopes_;
  std::unordered_map<const Declaration*, Symbol> top_level_;
  std::vector<Program::Entity> functions_;
  std::unordered_map<const Function*, std::uint32_t> function_numbers_;
  Bytes dynamic_shared_alignment_ = 1;
  std::optional<Address> reserved_shared_;
};

/// The words in which a call passes this parameter.
inline unsigned words_of(const Declaration& declaration) {
  return declaration.space == StateSpace::kRegister
             ? declaration.vector_width * declaration.type.words()
             : std::min<Bytes>(ceil_div(declaration.size(), sizeof(Word)), kMiB);
}
inline constexpr unsigned kMaxArgumentWords = 8192;

}  // namespace gputlm::isa::ptx
