#include "platforms/runtime/gemm/accumulators.h"

#include <numeric>

#include "platforms/runtime/gemm/epilogue_writer.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {
namespace {

/// The part of the accumulators that passes through shared memory at one time. Its rows in the
/// result are whole cache lines where the tile allows.
struct Slice {
  explicit Slice(const Plan& plan) {
    const int warp_rows = plan.tile[0] / plan.warps[0];
    const int warp_columns = plan.tile[1] / plan.warps[1];
    warp_extents = {plan.kind == Template::kWgmma ? 8 : 16, std::gcd(warp_columns, 64)};
    if (plan.is_transposed && plan.kind != Template::kSimt) {
      warp_count = plan.kind == Template::kWgmma ? 4 : 1;
      warp_extents = {warp_rows, std::gcd(warp_columns, warp_count == 1 ? 16 : 32)};
    }
    row_count = plan.is_transposed ? warp_extents[1] : warp_extents[0];
    column_count = plan.is_transposed ? warp_count * warp_extents[0] : warp_extents[1];
    pitch = column_count + (plan.is_transposed ? 4 : 8);  // Spreads the stores over the banks.
  }

  int warp_count = 1;               // Warps with adjacent rows that share it.
  std::array<int, 2> warp_extents;  // Of each one's accumulators.
  // These describe it as part of the result.
  int row_count;
  int column_count;
  int pitch;
};

class StagingBuffer {
 public:
  StagingBuffer(const Plan& plan, DataType type, const Value& address)
      : plan_(plan), slice_(plan), type_(type), size_(get_size(type)) {
    const Value thread = read_special_register("tid.x");
    group_ = thread / (slice_.warp_count * kWarpSize);
    thread_ = thread % (slice_.warp_count * kWarpSize);
    base_ = address + group_ * (slice_.row_count * slice_.pitch * size_);
  }

  /// The first of the current warp's rows in the slice.
  Value get_warp_row() const {
    return slice_.warp_count == 1 ? 0 : thread_ / kWarpSize * slice_.warp_extents[0];
  }

  void store_slice(const Accumulators& accumulators, int first_row, int first_column) const {
    const Value lane_base =
        base_ + get_offset(get_warp_row() + accumulators.lane_row, accumulators.lane_column);
    for (const Accumulators::Run& run : accumulators.runs) {
      const int row = run.row - first_row;
      const int column = run.column - first_column;
      if (row < 0 || row >= slice_.warp_extents[0] || column < 0 ||
          column >= slice_.warp_extents[1])
        continue;
      const int run_length = static_cast<int>(run.sums.size());
      const int store_length = plan_.is_transposed ? 1 : run_length;
      for (int index = 0; index < run_length; index += store_length) {
        store_elements(type_, {lane_base, *get_offset(row, column + index).get_constant()},
                       {run.sums.begin() + index, run.sums.begin() + index + store_length});
      }
    }
  }

  /// `origin` is the slice's first row and column in the result.
  void write_slice(const EpilogueWriter& writer, int run_length,
                   const std::array<Value, 2>& origin) const {
    constexpr int kMaxBatchedRows = 8;
    const int runs_per_row = slice_.column_count / run_length;
    const int thread_count = slice_.warp_count * kWarpSize;
    const int threads_per_row = std::min(runs_per_row, thread_count);
    const int rows_per_access = std::min(thread_count / threads_per_row, slice_.row_count);
    const int batched_rows = std::min(slice_.row_count / rows_per_access, kMaxBatchedRows);
    const auto write_rows = [&](const Value& first_row) {
      for (int first_run = 0; first_run < runs_per_row; first_run += threads_per_row) {
        const Value row = first_row + thread_ / threads_per_row;
        const Value column = (thread_ % threads_per_row + first_run) * run_length;
        const Value address = base_ + (row * slice_.pitch + column) * size_;
        Values rows;
        std::vector<Values> sums;
        for (int index = 0; index < batched_rows; ++index) {
          const int row_offset = index * rows_per_access;
          rows.push_back(origin[0] + row + row_offset);
          sums.push_back(
              load_elements(type_, {address, row_offset * slice_.pitch * size_}, run_length));
        }
        writer.write(rows, origin[1] + column, sums);
      }
    };
    const int rows_per_batch = batched_rows * rows_per_access;
    const int active_count = rows_per_access * threads_per_row;
    emit_if(active_count == thread_count ? true : thread_ < active_count, [&] {
      if (rows_per_batch == slice_.row_count) return write_rows(0);
      emit_for(0, slice_.row_count, rows_per_batch, write_rows);
    });
  }

  /// The SIMT template also runs on GPUs whose warps do not have 32 lanes.
  void synchronize() const {
    if (plan_.kind == Template::kSimt) return emit_block_barrier();
    if (slice_.warp_count == 1) return emit("bar.warp.sync -1");
    emit("bar.sync {}, {}", group_ + 1, slice_.warp_count * kWarpSize);
  }

 private:
  /// Of an accumulator's row and column.
  Value get_offset(const Value& row, const Value& column) const {
    return (plan_.is_transposed ? column * slice_.pitch + row : row * slice_.pitch + column) *
           size_;
  }

  const Plan& plan_;
  Slice slice_;
  DataType type_;
  int size_;
  Value group_;
  Value thread_;  // In the group.
  Value base_;
};

}  // namespace

void Accumulators::add_run(int row, int column, int length, DataType type) {
  runs.push_back({row, column, {}});
  for (int index = 0; index < length; ++index)
    runs.back().sums.emplace_back(make_constant(get_register_type(type), 0));
}

std::array<Value, 2> get_warp_origin(const Plan& plan) {
  const Value warp = read_special_register("tid.x") / kWarpSize;
  const Value row = plan.warps[1] == 1 ? warp : warp % plan.warps[0];
  const Value column = plan.warps[1] == 1 ? Value(0) : warp / plan.warps[0];
  return {row * (plan.tile[0] / plan.warps[0]), column * (plan.tile[1] / plan.warps[1])};
}

Accumulators make_mma_accumulators(const Plan& plan, DataType type) {
  const Value lane = read_special_register("tid.x") % kWarpSize;
  Accumulators accumulators{lane / 4, lane % 4 * 2, {}};
  for (int row = 0; row < plan.tile[0] / plan.warps[0]; row += 16) {
    for (int column = 0; column < plan.tile[1] / plan.warps[1]; column += 8) {
      accumulators.add_run(row, column, 2, type);
      accumulators.add_run(row + 8, column, 2, type);
    }
  }
  return accumulators;
}

int get_staging_size(const Plan& plan, DataType accumulator_type) {
  const Slice slice(plan);
  return plan.get_warp_count() / slice.warp_count * slice.row_count * slice.pitch *
         get_size(accumulator_type);
}

void write_accumulators(const Accumulators& accumulators, const TileParameters& parameters,
                        const Plan& plan, const Tile& tile, const Value& staging_address) {
  const DataType type = get_traits(parameters.operands[0].type).arithmetic_type;
  const EpilogueWriter writer(parameters.epilogue, tile.result_batch);
  const int run_length = EpilogueWriter::get_run_length(parameters.epilogue, type);
  const StagingBuffer buffer(plan, type, staging_address);
  const std::array<Value, 2> warp_origin = get_warp_origin(plan);
  const auto [row_step, column_step] = Slice(plan).warp_extents;
  for (int row = 0; row < plan.tile[0] / plan.warps[0]; row += row_step) {
    for (int column = 0; column < plan.tile[1] / plan.warps[1]; column += column_step) {
      buffer.synchronize();
      buffer.store_slice(accumulators, row, column);
      buffer.synchronize();
      std::array origin{tile.origin[0] + warp_origin[0] - buffer.get_warp_row() + row,
                        tile.origin[1] + warp_origin[1] + column};
      if (plan.is_transposed) std::swap(origin[0], origin[1]);
      buffer.write_slice(writer, run_length, origin);
    }
  }
  writer.finish();
}

}  // namespace gputlm::gemm
