// The tool side of NVTX's injection interface. Each copy of NVTX in a process loads the library
// that NVTX_INJECTION64_PATH names, and calls InitializeInjectionNvtx2 to have its function tables
// filled. NVTX turns the entries that stay unset, such as marks and names of resources, into
// no-ops.
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>

#include "platforms/runtime/cuda/abi.h"
#include "platforms/runtime/session/range_tracker.h"

namespace gputlm::nvtx {
namespace {

/// Of a domain or a registered string. The default domain is 0.
using Handle = RangeTracker::StringHandle;
using Function = void (*)();

constexpr std::uint32_t kCallbacksExportTable = 1;
enum class Module : std::uint32_t { kCore = 1, kCore2 = 5 };
enum class MessageType : std::int32_t { kAscii = 1, kWide = 2, kRegistered = 3 };

/// NvtxExportTableCallbacks.
struct CallbacksTable {
  std::size_t size;
  int (*get_function_table)(Module module, Function*** table, unsigned* entry_count);
};

/// nvtxEventAttributes_t.
struct EventAttributes {
  std::uint64_t unused[4];  // The version, size, category, colour and payload.
  MessageType message_type;
  union {
    const char* ascii;
    const wchar_t* wide;
    Handle registered;
  } message;
};

std::string read_text(Handle handle) { return RangeTracker::get_instance().get_string(handle); }

std::string read_text(const char* text) { return text != nullptr ? text : ""; }

std::string read_text(const wchar_t* text) {
  std::u32string code_points;
  for (; text != nullptr && *text != 0; ++text) {
    const auto value = static_cast<char32_t>(*text);
    const bool is_valid = value < 0xd800 || (value > 0xdfff && value <= 0x10ffff);
    code_points += is_valid ? value : U'\ufffd';
  }
  // This is the standard library's conversion to UTF-8 that does not depend on the locale.
  return std::filesystem::path(code_points).native();
}

std::string read_text(const EventAttributes* attributes) {
  if (attributes == nullptr) return "";
  switch (attributes->message_type) {
    case MessageType::kAscii: return read_text(attributes->message.ascii);
    case MessageType::kWide: return read_text(attributes->message.wide);
    case MessageType::kRegistered: return read_text(attributes->message.registered);
  }
  return "";
}

// `Message` is char, wchar_t or EventAttributes, for NVTX's suffixes A, W and Ex.
template <typename Message>
RangeTracker::RangeId start_domain_range(Handle domain, const Message* message) {
  return RangeTracker::get_instance().start_range(read_text(domain), read_text(message));
}
template <typename Message>
RangeTracker::RangeId start_range(const Message* message) {
  return start_domain_range(0, message);
}
void end_range(RangeTracker::RangeId id) { RangeTracker::get_instance().end_range(id); }
void end_domain_range(Handle /*domain*/, RangeTracker::RangeId id) { end_range(id); }

template <typename Message>
int push_domain_range(Handle domain, const Message* message) {
  return RangeTracker::get_instance().push_range(gettid(), read_text(domain), read_text(message));
}
template <typename Message>
int push_range(const Message* message) {
  return push_domain_range(0, message);
}
int pop_domain_range(Handle domain) {
  return RangeTracker::get_instance().pop_range(gettid(), read_text(domain));
}
int pop_range() { return pop_domain_range(0); }

template <typename Message>
Handle create_domain(const Message* name) {
  return RangeTracker::get_instance().add_string(read_text(name));
}
template <typename Message>
Handle register_string(Handle /*domain*/, const Message* text) {
  return RangeTracker::get_instance().add_string(read_text(text));
}

struct Callback {
  template <typename Signature>
  Callback(unsigned callback_id, Signature* handler)
      : id(callback_id), function(reinterpret_cast<Function>(handler)) {}

  unsigned id;  // NVTX_CBID_CORE_* or NVTX_CBID_CORE2_*.
  Function function;
};

/// Returns false if this version of NVTX lacks `module`.
bool install_callbacks(const CallbacksTable& exports, Module module,
                       std::initializer_list<Callback> callbacks) {
  Function** table = nullptr;
  unsigned entry_count = 0;
  if (exports.get_function_table(module, &table, &entry_count) == 0) return false;
  for (const Callback& callback : callbacks) {
    if (callback.id < entry_count && table[callback.id] != nullptr)
      *table[callback.id] = callback.function;
  }
  return true;
}

}  // namespace

/// Returns nonzero for success.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks up this name.
GPUTLM_CUDA_API int InitializeInjectionNvtx2(const void* (*get_export_table)(std::uint32_t id)) {
  const auto* exports = static_cast<const CallbacksTable*>(get_export_table(kCallbacksExportTable));
  if (exports == nullptr || exports->size < sizeof(CallbacksTable)) return 0;
  install_callbacks(*exports, Module::kCore2,
                    {{2, &start_domain_range<EventAttributes>},
                     {3, &end_domain_range},
                     {4, &push_domain_range<EventAttributes>},
                     {5, &pop_domain_range},
                     {10, &register_string<char>},
                     {11, &register_string<wchar_t>},
                     {12, &create_domain<char>},
                     {13, &create_domain<wchar_t>}});
  return static_cast<int>(install_callbacks(*exports, Module::kCore,
                                            {{4, &start_range<EventAttributes>},
                                             {5, &start_range<char>},
                                             {6, &start_range<wchar_t>},
                                             {7, &end_range},
                                             {8, &push_range<EventAttributes>},
                                             {9, &push_range<char>},
                                             {10, &push_range<wchar_t>},
                                             {11, &pop_range}}));
}

}  // namespace gputlm::nvtx
