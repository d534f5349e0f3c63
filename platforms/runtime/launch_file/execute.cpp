#include "platforms/runtime/launch_file/execute.h"

#include <fmt/core.h>

#include <cmath>

#include "modules/common/error_location.h"
#include "modules/common/join.h"
#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "platforms/runtime/launch_file/array_file.h"
#include "platforms/runtime/launch_file/parameter_kinds.h"
#include "platforms/runtime/launch_file/snapshot.h"

namespace gputlm::launch_file {
namespace {

/// A kernel may be named as in the code, or as in C++ if that is unambiguous.
std::string symbol_of(const isa::DeviceCode& program, const std::string& name) {
  std::vector<std::string> plain_names;
  std::vector<std::string> matches;
  for (const std::string& symbol : program.kernel_names) {
    if (symbol == name) return name;
    if (plain_names.emplace_back(demangle(symbol)) == name) matches.push_back(symbol);
  }
  if (matches.empty())
    throw InputError(fmt::format("{} has no kernel '{}'{}", program.file, name,
                                 did_you_mean(name, plain_names)));
  if (matches.size() > 1)
    throw InputError(fmt::format("'{}' could be any of {}", name, join_items(matches, ", ")));
  return matches[0];
}

/// An untyped (.b32, .b64) parameter takes a number as it is written. Compilers declare signed
/// parameters as unsigned, so an integer may be either.
ElementType type_for(const isa::Parameter& parameter, Number number) {
  using Kind = isa::Parameter::Kind;
  const bool is_float =
      parameter.kind == Kind::kFloat || (parameter.kind == Kind::kBits && number.is_float);
  const auto type = ElementType::find(is_float           ? ElementType::kFloat
                                      : number.value < 0 ? ElementType::kSigned
                                                         : ElementType::kUnsigned,
                                      parameter.size);
  if (!type) throw InputError(fmt::format("a number cannot fill its {} bytes", parameter.size));
  return *type;
}

bool is_close(Real got, Real expected, const Expectation& expectation) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return true;
  return std::isfinite(expected) &&
         std::abs(got - expected) <=
             expectation.tolerance + expectation.relative_tolerance * std::abs(expected);
}

std::string value_text(Real value, ElementType type) {
  if (type.is_integer()) return fmt::format("{:.0f}", value);
  return type.size == 8 ? fmt::format("{}", static_cast<double>(value))
                        : fmt::format("{}", static_cast<float>(value));
}

class Execution {
 public:
  Execution(const Plan& plan, Driver::Code code, Driver& driver)
      : plan_(plan),
        driver_(driver),
        addresses_(place_fixed_buffers()),
        module_(load(std::move(code))) {}

  bool run() {
    for (std::size_t i = 0; i < addresses_.size(); ++i) {
      const Buffer& buffer = plan_.buffers[i];
      if (buffer.address == 0) addresses_[i] = located(buffer.where, [&] { return place(buffer); });
    }
    std::vector<Driver::Launch> calls;
    for (const Launch& launch : plan_.launches) calls.push_back(prepare(launch));
    std::vector<SparseBytes> expected;
    for (const Expectation& expectation : plan_.expectations)
      expected.push_back(given_bytes(expectation));

    for (std::size_t i = 0; i < plan_.buffers.size(); ++i) upload(plan_.buffers[i], addresses_[i]);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const Launch& launch = plan_.launches[i];
      for (std::uint64_t n = 0; n < launch.repeat; ++n) driver_.launch(calls[i]);
    }
    driver_.streams.synchronize();
    if (const std::optional<isa::Fault> fault = driver_.fault()) throw isa::Fault(*fault);
    for (const Dump& dump : plan_.dumps) {
      const Buffer& buffer = plan_.buffers[dump.buffer];
      write_array(dump.file, dump.format, buffer.type, buffer.shape,
                  download(dump.buffer, 0, buffer.count));
    }
    bool passed = true;
    for (std::size_t i = 0; i < expected.size(); ++i)
      passed &= check(plan_.expectations[i], std::move(expected[i]));
    return passed;
  }

 private:
  /// They come first, so that nothing else takes their places.
  std::vector<Address> place_fixed_buffers() {
    std::vector<Address> addresses;
    for (const Buffer& buffer : plan_.buffers) {
      if (addresses.emplace_back(buffer.address) != 0 &&
          !driver_.memory.allocate(buffer.size(), 0, buffer.address))
        throw InputError(
            fmt::format("{}: there is no room for '{}' at {:#x}; an address is a multiple of {} "
                        "from {:#x} on, and that far from other buffers",
                        buffer.where, buffer.name, buffer.address, DeviceAllocator::kAlignment,
                        PageTable::kFirstAddress));
    }
    return addresses;
  }

  Driver::Module& load(Driver::Code code) {
    isa::DeviceCode::Addresses addresses;
    std::map<std::string, Address> unused = plan_.variable_addresses;
    for (const isa::DeviceCode::Variable& variable : code.program->variables) {
      const auto given = unused.extract(variable.name);
      if (addresses.emplace_back(given ? given.mapped() : 0) == 0) continue;
      const Memory::Region region = driver_.memory.find(given.mapped());
      if (region.kind != Memory::Kind::kDevice ||
          given.mapped() + variable.size > region.start + region.size)
        throw InputError(fmt::format("{}: '{}' does not lie within a buffer", plan_.where_addresses,
                                     variable.name));
    }
    if (!unused.empty())
      throw InputError(fmt::format("{}: {} has no variable '{}'", plan_.where_addresses,
                                   code.program->file, unused.begin()->first));
    return driver_.load(std::move(code), 0, std::move(addresses));
  }

  Address place(const Buffer& buffer) {
    if (buffer.is_variable) {
      const std::optional<Driver::Variable> variable = Driver::variable(module_, buffer.name);
      if (!variable || variable->size < buffer.size()) {
        throw InputError(fmt::format("{} has no variable '{}' of {} bytes or more",
                                     module_.code.program->file, buffer.name, buffer.size()));
      }
      return variable->address;
    }
    const std::optional<Address> address = driver_.memory.allocate(buffer.size());
    if (!address)
      throw InputError(fmt::format("no room in device memory for the {} bytes of '{}'",
                                   buffer.size(), buffer.name));
    return *address;
  }

  /// Memory that has never been used holds zeros, and costs the host nothing.
  void upload(const Buffer& buffer, Address address) {
    if (!buffer.contents) return;
    const SparseBytes bytes = located(
        buffer.where, [&] { return generate(*buffer.contents, buffer.type, buffer.count); });
    if (!buffer.is_sparse)
      return driver_.memory.copy_to_device(address, bytes.data(), bytes.size());
    for (const auto [offset, size] : bytes.get_extents())
      driver_.memory.copy_to_device(address + offset, bytes.data() + offset, size);
  }

  Driver::Launch prepare(const Launch& launch) {
    const std::string symbol =
        located(launch.where, [&] { return symbol_of(*module_.code.program, launch.kernel); });
    Driver::Launch call{driver_.function(module_, symbol), launch.shape, {}, launch.is_cooperative};
    const isa::Kernel& kernel = *call.function.kernel;
    located(launch.where, [&] { driver_.check_launch(call); });
    if (launch.parameters) {
      if ((call.parameters = *launch.parameters).size() == kernel.parameter_bytes) return call;
      throw InputError(fmt::format("{}: {} takes {} bytes, but 'parameters' has {}", launch.where,
                                   launch.kernel, kernel.parameter_bytes, call.parameters.size()));
    }
    if (launch.arguments.size() != kernel.parameters.size()) {
      throw InputError(fmt::format("{}: {} takes {} arguments, but 'args' has {}", launch.where,
                                   launch.kernel, kernel.parameters.size(),
                                   launch.arguments.size()));
    }
    call.parameters.resize(kernel.parameter_bytes);
    const std::vector<isa::Parameter>& parameters = kinds_.of(kernel);
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const isa::Parameter& parameter = parameters[i];
      located(fmt::format("{}: argument {}", launch.where, i + 1), [&] {
        encode(launch.arguments[i], parameter,
               reinterpret_cast<char*>(call.parameters.data() + parameter.offset));
      });
    }
    return call;
  }

  void encode(const Argument& argument, const isa::Parameter& parameter, char* place) const {
    if (const auto* number = std::get_if<Number>(&argument)) {
      if (parameter.kind == isa::Parameter::Kind::kAggregate)
        throw InputError("a structure cannot be given as a number");
      return type_for(parameter, *number).store(number->value, place);
    }
    if (parameter.size != sizeof(Address) || parameter.kind == isa::Parameter::Kind::kFloat) {
      throw InputError("a buffer is given, but the parameter is not a pointer");
    }
    std::memcpy(place, &addresses_[std::get<BufferArgument>(argument).buffer], sizeof(Address));
  }

  /// Empty if it is another buffer that is expected.
  SparseBytes given_bytes(const Expectation& expectation) const {
    const auto* contents = std::get_if<Contents>(&expectation.expected);
    if (contents == nullptr) return SparseBytes();
    return located(expectation.where, [&] {
      return generate(*contents, plan_.buffers[expectation.buffer].type, expectation.count);
    });
  }

  SparseBytes download(std::size_t buffer, std::uint64_t offset, std::uint64_t count) {
    const Bytes element_size = plan_.buffers[buffer].type.size;
    const Address address = addresses_[buffer] + offset * element_size;
    if (plan_.buffers[buffer].is_sparse)
      return take_snapshot(driver_.streams.side_band(0), address, count * element_size);
    ZeroedMemory memory(count * element_size);
    driver_.memory.copy_to_host(memory.data(), address, memory.size());
    return SparseBytes(std::move(memory));
  }

  bool check(const Expectation& expectation, SparseBytes expected) {
    const Buffer& buffer = plan_.buffers[expectation.buffer];
    const SparseBytes got = download(expectation.buffer, expectation.offset, expectation.count);
    if (const auto* other = std::get_if<BufferArgument>(&expectation.expected)) {
      expected = download(other->buffer, expectation.offset, expectation.count);
    }
    std::uint64_t wrong = 0;
    std::string first;
    for (Bytes begin = got == expected ? got.size() : 0, end = 0; begin < got.size(); begin = end) {
      end = std::min(begin + SparseBytes::kPageBytes, got.size());
      if (got.get_view({begin, end - begin}) == expected.get_view({begin, end - begin})) continue;
      for (Bytes offset = begin; offset < end; offset += buffer.type.size) {
        const Real actual_value = buffer.type.load(got.data() + offset);
        const Real expected_value = buffer.type.load(expected.data() + offset);
        if (is_close(actual_value, expected_value, expectation) || wrong++ != 0) continue;
        first = fmt::format("{}[{}] is {}, expected {}", buffer.name,
                            expectation.offset + offset / buffer.type.size,
                            value_text(actual_value, buffer.type),
                            value_text(expected_value, buffer.type));
      }
    }
    if (wrong == 0) {
      fmt::print("PASS {}: {} elements as expected\n", buffer.name, expectation.count);
    } else {
      fmt::print("FAIL {}: {} of {} elements differ; {} ({})\n", buffer.name, wrong,
                 expectation.count, first, expectation.where);
    }
    return wrong == 0;
  }

  const Plan& plan_;
  Driver& driver_;
  std::vector<Address> addresses_;
  Driver::Module& module_;
  ParameterKinds kinds_{plan_.ptx};
};

}  // namespace

bool execute(const Plan& plan, Driver::Code code, Driver& driver) {
  return Execution(plan, std::move(code), driver).run();
}

}  // namespace gputlm::launch_file
