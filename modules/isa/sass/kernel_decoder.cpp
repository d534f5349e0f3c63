#include "modules/isa/sass/kernel_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/isa/passes/reconvergence.h"
#include "modules/isa/sass/compaction.h"
#include "modules/isa/sass/decoder.h"
#include "modules/isa/sass/schedule.h"

namespace gputlm::isa::sass {
namespace {

constexpr Bytes kStackAlignment = 16;

/// The functions of the driver's library. Arguments and results start at R4.
struct Extern {
  std::string_view name;
  SystemCall call;
  std::initializer_list<unsigned> arguments;
  unsigned result_words;
};
const Extern kExternalFunctions[] = {
    {"vprintf", SystemCall::kPrintf, {4, 5, 6, 7}, 1},
    {"__assertfail", SystemCall::kAssertFail, {4, 5, 6, 7, 8, 10, 11}, 0},
    {"malloc", SystemCall::kMalloc, {4, 5}, 2},
    {"free", SystemCall::kFree, {4, 5}, 0}};
constexpr unsigned kFirstResult = 4;
constexpr unsigned kReturnAddress = 20;

class KernelDecoder {
 public:
  KernelDecoder(const Image& image, std::size_t entry, const Image::Addresses& addresses,
                const TensorRules& tensor)
      : image_(image), entry_(entry), out_(image, entry, addresses, kernel_, tensor) {
    read_declaration(image, entry, kernel_);
    kernel_.call_tables.resize(1);
  }

  Kernel decode(const IssueRules& rules) {
    if (rules.warp_size != 32)
      refuse(fmt::format("sm.warp_size is {}; expected 32", rules.warp_size));
    reach(entry_);
    decode_what_is_reached();
    if (out_.calls_through_pointers) {
      for (const std::size_t function : image_.address_taken) reach(function);
      decode_what_is_reached();
    }
    for (const std::size_t function : externs_) add_extern(function);
    resolve_targets();
    mark_loops(rules);
    // A kernel sets the pointer and takes its own frame. Any more may be recursion or alloca.
    kernel_.needs_stack = out_.stack_pointer_writes > (kernel_.local_bytes != 0 ? 2 : 1);
    compact(kernel_);
    kernel_.link();
    schedule(kernel_, instructions_, image_.traits.compiler_timing, rules);
    return std::move(kernel_);
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw SimulationError(fmt::format("{}: cannot run the machine code of {}: {}",
                                      image_.cubin.file, demangle(kernel_.name), reason));
  }

  void reach(std::size_t function) {
    const Cubin::Symbol& symbol = image_.cubin.symbols.at(function);
    if (symbol.section == 0 && symbol.kind == Cubin::Symbol::kFunction) externs_.insert(function);
    if (!image_.is_code(symbol.section) || !reached_.insert(symbol.section).second) return;
    sections_.push_back(symbol.section);
    for (const std::size_t callee : image_.attributes[function].externs) {
      if (callee < image_.cubin.symbols.size() && image_.cubin.symbols[callee].section == 0)
        externs_.insert(callee);
    }
  }

  void decode_what_is_reached() {
    while (decoded_ < sections_.size()) decode_section(sections_[decoded_++]);
  }

  void decode_section(std::size_t index) {
    const Cubin::Section& section = image_.cubin.sections[index];
    const SectionListing listing(image_.get_listing(index));
    if (listing.instructions.empty() ||
        listing.instructions.size() * kInstructionBytes != section.bytes.size())
      refuse(fmt::format("nvdisasm's listing of {} is incomplete: {} instructions for {} bytes",
                         section.name, listing.instructions.size(), section.bytes.size()));
    auto relocation = section.relocations.begin();
    for (Word offset = 0; offset < section.bytes.size(); offset += kInstructionBytes) {
      Origin& origin =
          kernel_.origins.emplace_back(listing.instructions[offset / kInstructionBytes]);
      origin.input = {section.name, offset};
      const Word start = image_.code_address(index);
      Site site{image_.cubin.file, origin, {}, listing, start, start + offset, nullptr};
      std::memcpy(&site.encoding, &section.bytes[offset], kInstructionBytes);
      for (; relocation != section.relocations.end() && relocation->offset <= offset; ++relocation)
        site.relocation = &*relocation;
      if (site.relocation != nullptr && is_call(*site.relocation)) reach(site.relocation->symbol);
      pcs()[site.address] = kernel_.ops.size();
      instructions_.push_back(Decoder(site, out_).decode());
    }
    // Nothing may run on into whatever comes next.
    add_op(make_op(Opcode::kTrap, Type::kU32, {}, {}));
  }

  void add_op(MicroOp op, Pipe pipe = Pipe::kControl) {
    op.cost = {pipe};
    op.origin = kernel_.origins.size() - 1;
    kernel_.ops.push_back(std::move(op));
  }

  void add_extern(std::size_t function) {
    const std::string& name = image_.cubin.symbols[function].name;
    const Extern* known = std::find_if(std::begin(kExternalFunctions), std::end(kExternalFunctions),
                                       [&](const Extern& other) { return other.name == name; });
    if (known == std::end(kExternalFunctions))
      refuse(fmt::format("it calls '{}', which is not provided", name));
    const auto general = [this](unsigned number) {
      return out_.place_of({Register::kGeneral, number});
    };
    MicroOp call = make_op(Opcode::kSystemCall, Type::kU32, {}, {});
    call.set_variant(known->call);
    for (const unsigned number : known->arguments) call.sources.push_back(general(number));
    for (unsigned i = 0; i < known->result_words; ++i)
      call.results.push_back(general(kFirstResult + i));
    kernel_.uses_heap |= known->call == SystemCall::kMalloc;
    kernel_.origins.push_back({name, {"the driver's library"}});
    pcs()[image_.extern_address(function)] = kernel_.ops.size();
    // The library reads what the thread has only just stored.
    add_op(make_op(Opcode::kFence, Type::kU32, {}, {}), Pipe::kMemory);
    add_op(std::move(call));
    add_op(make_op(Opcode::kJump, Type::kU32, {}, {general(kReturnAddress)}));
  }

  void resolve_targets() {
    for (MicroOp& op : kernel_.ops) {
      for (std::uint32_t* target : {&op.target, &op.reconvergence}) {
        if (*target == kNoPc) continue;
        const auto found = pcs().find(*target);
        if (found == pcs().end())
          refuse(fmt::format("{} targets {:#x}, which is not the address of an instruction",
                             kernel_.describe(op), *target));
        *target = found->second;
      }
    }
  }

  /// If any callee polls, or lets other lanes run, every call is taken to. Callees follow the
  /// kernel.
  void let_calls_stand_for_callees() {
    std::uint32_t first_callee = out_.calls_through_pointers ? 0 : kNoPc;
    for (const Word address : out_.callees) {
      if (const auto found = pcs().find(address); found != pcs().end())
        first_callee = std::min(first_callee, found->second);
    }
    bool polls = false;
    bool lets_others_run = false;
    for (const IssueFacts& instruction : instructions_) {
      if (instruction.first_op < first_callee) continue;
      lets_others_run |= instruction.lets_others_run;
      for (std::uint32_t pc = instruction.first_op; pc <= instruction.last_op; ++pc)
        polls |= kernel_.ops[pc].polls;
    }
    for (IssueFacts& instruction : instructions_) {
      MicroOp& op = kernel_.ops[instruction.last_op];
      if (op.opcode != Opcode::kJump || op.reconvergence == kNoPc) continue;
      op.polls = polls;
      instruction.lets_others_run |= lets_others_run;
    }
  }

  /// The compiler counts on convergence, except after a loop in which it lets other lanes run.
  void mark_loops(const IssueRules& rules) {
    let_calls_stand_for_callees();
    passes::mark_polling_loops(kernel_.ops);
    std::uint32_t last_yield = kNoPc;
    for (const IssueFacts& instruction : instructions_) {
      if (instruction.lets_others_run) last_yield = instruction.first_op;
      MicroOp& op = kernel_.ops[instruction.last_op];
      op.yields = !rules.in_lock_step && last_yield != kNoPc && last_yield >= op.target;
    }
  }

  CallTable& pcs() { return kernel_.call_tables[0]; }

  const Image& image_;
  std::size_t entry_;
  Kernel kernel_;
  Assembly out_;
  std::vector<std::size_t> sections_;
  std::set<std::size_t> reached_;
  std::size_t decoded_ = 0;
  std::set<std::size_t> externs_;
  std::vector<IssueFacts> instructions_;
};

}  // namespace

void read_declaration(const Image& image, std::size_t entry, Kernel& kernel) {
  const Attributes& attributes = image.attributes[entry];
  kernel.name = image.cubin.symbols[entry].name;
  kernel.isa = "sass";
  kernel.machine_registers = std::max(attributes.registers, 1U);
  kernel.parameters = attributes.parameters;
  kernel.parameter_bytes = attributes.parameter_bytes;
  kernel.max_threads = attributes.max_threads;
  kernel.required_block = attributes.required_block;
  kernel.cluster = attributes.cluster;
  kernel.has_ranks_in_addresses = image.traits.has_clusters;
  kernel.local_bytes = round_up(attributes.stack_bytes, kStackAlignment);
  if (const Cubin::Section* shared = image.find_section(".nv.shared." + kernel.name)) {
    kernel.static_shared_bytes = shared->size;
    if (image.traits.is_reserved_shared_first) {
      kernel.reserved_shared_bytes = kReservedSharedBytes;
      kernel.static_shared_bytes -= std::min(shared->size, kReservedSharedBytes);
    }
  }
}

Kernel decode_kernel(const Image& image, std::size_t entry, const Image::Addresses& addresses,
                     const IssueRules& rules) {
  return KernelDecoder(image, entry, addresses, rules.tensor).decode(rules);
}

}  // namespace gputlm::isa::sass
