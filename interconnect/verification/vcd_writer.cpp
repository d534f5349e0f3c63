#include "interconnect/verification/vcd_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "modules/common/text.h"

namespace gputlm {

std::size_t VcdWriter::add_signal(const std::string& name, unsigned bit_count) {
  signals_.push_back({"SystemC." + name, fmt::format("s{:x}", signals_.size()), bit_count});
  // A viewer would read brackets as a range of bits.
  std::string& stored_name = signals_.back().name;
  std::replace(stored_name.begin(), stored_name.end(), '[', '(');
  std::replace(stored_name.begin(), stored_name.end(), ']', ')');
  return signals_.size() - 1;
}

void VcdWriter::set_value(std::size_t index, std::uint64_t value, Picoseconds time) {
  if (time != time_) write_changes();
  time_ = time;
  if (std::exchange(signals_[index].value, value) != value) changed_indices_.push_back(index);
}

void VcdWriter::finish(Picoseconds end_time) {
  write_changes();
  time_ = std::max(time_, end_time);
  write_timestamp();
}

void VcdWriter::write_header() {
  std::map<std::vector<std::string_view>, std::string> declarations_by_scope;
  for (const Signal& signal : signals_) {
    std::vector<std::string_view> scope;
    std::string_view name = signal.name;
    while (name.find('.') != std::string_view::npos) scope.push_back(take_until(name, "."));
    declarations_by_scope[scope] +=
        fmt::format("$var wire {} {} {}{} $end\n", signal.bit_count, signal.identifier, name,
                    signal.bit_count > 1 ? fmt::format(" [{}:0]", signal.bit_count - 1) : "");
  }
  out_ << "$version gputlm $end\n$timescale 1 ps $end\n";
  std::vector<std::string_view> current_scope;
  const auto enter_scope = [&](const std::vector<std::string_view>& scope) {
    for (; current_scope.size() > scope.size() ||
           !std::equal(current_scope.begin(), current_scope.end(), scope.begin());
         current_scope.pop_back())
      out_ << "$upscope $end\n";
    while (current_scope.size() < scope.size())
      out_ << "$scope module " << current_scope.emplace_back(scope[current_scope.size()])
           << " $end\n";
  };
  for (const auto& [scope, declarations] : declarations_by_scope) {
    enter_scope(scope);
    out_ << declarations;
  }
  enter_scope({});
  out_ << "$enddefinitions $end\n#0\n$dumpvars\n";
  for (Signal& signal : signals_) write_value(signal);
  out_ << "$end\n";
}

void VcdWriter::write_changes() {
  if (!std::exchange(has_header_, true)) write_header();
  for (const std::size_t index : changed_indices_) {
    if (signals_[index].value == signals_[index].written_value) continue;
    write_timestamp();
    write_value(signals_[index]);
  }
  changed_indices_.clear();
}

void VcdWriter::write_timestamp() {
  if (std::exchange(written_time_, time_) != time_) out_ << fmt::format("#{}\n", time_);
}

void VcdWriter::write_value(Signal& signal) {
  signal.written_value = signal.value;
  out_ << (signal.bit_count == 1 ? fmt::format("{}{}\n", signal.value, signal.identifier)
                                 : fmt::format("b{:b} {}\n", signal.value, signal.identifier));
}

}  // namespace gputlm
