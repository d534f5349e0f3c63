#include "platforms/tools/report/timeline.h"

#include <fmt/core.h>

#include "modules/common/join.h"
#include "modules/common/text.h"
#include "modules/sm/sm.h"
#include "modules/sm/stall_reason.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/json/json.h"
#include "platforms/tools/report/launch_ranges.h"

namespace gputlm {
namespace {

/// Copy engines have the tracks below those of streams.
constexpr std::uint64_t kFirstStream = 1000;
constexpr std::uint64_t kFirstRangeTrack = 1'000'000'000;
constexpr std::array kEngineNames{"from host", "to host", "within the device", "to a peer"};

/// Microseconds, exactly, so that slices which meet never overlap.
std::string time_text(Picoseconds time) {
  return fmt::format("{}.{:03}", time / kMicrosecond, time / kNanosecond % 1000);
}

}  // namespace

Timeline::Timeline(Gpu& gpu, unsigned run, unsigned position, std::optional<unsigned> warps_of_sm)
    : gpu_(gpu),
      run_(run),
      first_process_(1 + (run * bus::kMaxGpus + position) * kGroups),
      warps_of_sm_(warps_of_sm),
      lanes_(gpu.config().sm.count) {
  gpu.add_observer(*this);
  if (warps_of_sm)
    gpu.sm(*warps_of_sm).on_issue = [this](const Issued& issued) { on_issue(issued); };
}

template <typename Name>
void Timeline::name_track(Group group, std::uint64_t track, Name name) {
  if (!tracks_.emplace(group, track).second) return;
  events_ +=
      fmt::format(R"(,{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
                  first_process_ + group, track + 1, name());
}

void Timeline::slice(Group group, std::uint64_t track, std::string_view name, Cycles start,
                     Cycles end, std::string_view arguments) {
  // Perfetto keeps whole nanoseconds.
  const auto time_of = [this](Cycles cycle) {
    return gpu_.clock().to_picoseconds(cycle) / kNanosecond * kNanosecond;
  };
  events_ +=
      fmt::format(R"(,{{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
                  name, first_process_ + group, track + 1, time_text(time_of(start)),
                  time_text(time_of(end) - time_of(start)), arguments);
}

const std::string& Timeline::name_of(const isa::Kernel& kernel) {
  std::string& name = names_[&kernel];
  if (name.empty()) name = quote_json_string(make_short_name(kernel));
  return name;
}

void Timeline::copy_began(unsigned engine, const CopyMessage& copy, Cycles cycle) {
  copies_[engine] = {cycle, copy.size * copy.rows};
}

void Timeline::copy_ended(unsigned engine, Cycles cycle) {
  name_track(kWork, engine, [&] {
    return fmt::format("copies {}",
                       kEngineNames[std::min<std::size_t>(engine, kEngineNames.size() - 1)]);
  });
  slice(kWork, engine, R"("copy")", copies_[engine].start, cycle,
        fmt::format(R"("bytes":{})", copies_[engine].size));
}

void Timeline::block_placed(const isa::Launch& launch, std::uint64_t block, unsigned sm,
                            Cycles cycle) {
  std::vector<Block>& lanes = lanes_[sm];
  const auto free = std::find_if(lanes.begin(), lanes.end(),
                                 [](const Block& lane) { return lane.launch == nullptr; });
  (free != lanes.end() ? *free : lanes.emplace_back()) = {&launch, block, cycle};
}

void Timeline::block_retired(const isa::Launch& launch, std::uint64_t block, unsigned sm,
                             Cycles cycle) {
  std::vector<Block>& lanes = lanes_[sm];
  const auto own = std::find_if(lanes.begin(), lanes.end(), [&](const Block& lane) {
    return lane.launch == &launch && lane.index == block;
  });
  own->launch = nullptr;
  if (++blocks_ > kMostDetails) return;
  const std::size_t lane = own - lanes.begin();
  const std::uint64_t track = sm * gpu_.config().sm.max_blocks + lane;
  name_track(kBlocks, track, [&] { return fmt::format("SM {:03} slot {:02}", sm, lane); });
  slice(kBlocks, track, name_of(launch.kernel()), own->start, cycle,
        fmt::format(R"("block":{})", block));
}

void Timeline::on_issue(const Issued& issued) {
  if (warp_events_ > kMostDetails) return;
  const unsigned slot = issued.warp.slot();
  name_track(kWarps, slot, [&] { return fmt::format("warp {:02}", slot); });
  const auto wait = [&](const char* reason, Cycles start, Cycles end) {
    if (start >= end) return;
    ++warp_events_;
    slice(kWarps, slot, fmt::format(R"("wait: {}")", reason), start, end,
          fmt::format(R"("cycles":{})", end - start));
  };
  wait(kStallReasons[static_cast<unsigned>(issued.waited_for)].name, issued.idle_since,
       issued.ready_at);
  wait("ready", issued.ready_at, issued.cycle);
  const isa::Block& block = issued.warp.block();
  ++warp_events_;
  slice(kWarps, slot,
        quote_json_string(
            std::string(block.launch().kernel().origins[issued.warp.next_op().origin].text)),
        issued.cycle, issued.cycle + issued.issues,
        fmt::format(R"("cycle":{},"block":{},"pc":{})", issued.cycle, block.index(),
                    issued.warp.flow.pc()));
}

void Timeline::add_kernel_slices(const LaunchRanges& ranges, const ShortNames& short_names) {
  for (const KernelRecord& record : gpu_.records()) {
    name_track(kWork, kFirstStream + record.stream,
               [&] { return fmt::format("stream {}", record.stream); });
    std::string arguments =
        fmt::format(R"("cycles":{},"timed":"{}","blocks":{},"warp_instructions":{})",
                    record.cycles(), Estimate::kMethodNames[record.estimate.method],
                    record.shape.grid.volume(), record.retired.warp_instructions);
    const std::string& short_name = short_names.at(record.kernel->name);
    if (const std::string name = demangle(record.kernel->name); name != short_name)
      arguments += R"(,"kernel":)" + quote_json_string(name);
    if (const RangePath& path = ranges.get_path(gpu_, record); !path.empty())
      arguments += R"(,"range":)" + quote_json_string(join_items(list_range_names(path), "/"));
    slice(kWork, kFirstStream + record.stream, quote_json_string(short_name), record.start,
          record.end, arguments);
  }
}

/// An instance of a range has one slice for each series of consecutive launches that it has in a
/// stream. The slices of a stream therefore nest, whatever the program's ranges do.
void Timeline::add_range_slices(const LaunchRanges& ranges) {
  struct RangeSlice {
    RangeInstance range;
    QueueId stream;
    Cycles start;
    Cycles end;
    std::size_t launch_count;
  };
  std::vector<RangeSlice> slices;                           // Each precedes those nested in it.
  std::map<QueueId, std::vector<std::size_t>> open_slices;  // By stream and depth.
  for (const KernelRecord& record : gpu_.records()) {
    const RangePath& path = ranges.get_path(gpu_, record);
    std::vector<std::size_t>& open = open_slices[record.stream];
    std::size_t depth = 0;
    while (depth < std::min(open.size(), path.size()) && slices[open[depth]].range == path[depth])
      ++depth;
    for (open.resize(depth); depth < path.size(); ++depth) {
      open.push_back(slices.size());
      slices.push_back({path[depth], record.stream, record.start, record.end, 0});
    }
    for (const std::size_t index : open) {
      slices[index].end = record.end;
      ++slices[index].launch_count;
    }
  }
  for (const RangeSlice& range : slices) {
    const std::uint64_t track = kFirstRangeTrack + range.stream;
    name_track(kWork, track, [&] { return fmt::format("stream {} ranges", range.stream); });
    slice(kWork, track, quote_json_string(*range.range), range.start, range.end,
          fmt::format(R"("launches":{})", range.launch_count));
  }
}

std::string Timeline::finish(const ActivitySeries& activity, const LaunchRanges& ranges,
                             const ShortNames& short_names) {
  add_kernel_slices(ranges, short_names);
  add_range_slices(ranges);
  ActivitySeries::Utilizations series = activity.units;
  series.insert(series.end(), activity.ports.begin(), activity.ports.end());
  for (const auto& [name, shares] : series) {
    for (std::size_t i = 0; i <= shares.size(); ++i) {
      events_ += fmt::format(
          R"(,{{"ph":"C","name":"{}","pid":{},"ts":{:.3f},"args":{{"% busy":{:.1f}}}}})", name,
          first_process_, activity.times_ns[i] / 1e3, i < shares.size() ? 100 * shares[i] : 0);
    }
  }
  const std::array<std::string, kGroups> names{
      "", " blocks", fmt::format(" warps of SM {}", warps_of_sm_.value_or(0))};
  for (unsigned group = 0; group < (warps_of_sm_ ? kGroups : kWarps); ++group) {
    events_ += fmt::format(
        R"(,{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"GPU {}{}{}"}}}})",
        first_process_ + group, gpu_.index(),
        run_ == 0 ? "" : fmt::format(" of process {}", run_ + 1), names[group]);
  }
  return std::move(events_);
}

}  // namespace gputlm
