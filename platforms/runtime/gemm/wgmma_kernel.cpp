// The wgmma template. One thread of a producer warp fills a ring of stages through the TMA, and
// each warpgroup multiplies 64 rows of them. A row of a stage is 128 bytes, with that swizzle.
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/gemm/warp_product.h"
#include "platforms/runtime/kernels/reduction.h"

extern "C" int cuTensorMapEncodeTiled(void* map, int type, unsigned rank, const void* data,
                                      const std::uint64_t* extents, const std::uint64_t* strides,
                                      const unsigned* box, const unsigned* steps, int interleave,
                                      int swizzle, int promotion, int fill);

namespace gputlm::gemm {
namespace {

constexpr int kRowSize = 128;
constexpr int kWarpgroupRows = 64;
constexpr int kWarpgroupSize = 4 * kWarpSize;
constexpr int kStepsPerStage = 4;

bool is_k_major(const View& operand) { return OperandLayout(operand, Template::kWgmma).is_k_major; }

/// The outer extent of one copy. A block loads whole boxes.
int get_box_extent(const View& operand, const Plan& plan, int operand_index) {
  if (!is_k_major(operand)) return kWarpgroupRows;
  return plan.tile[operand_index] / (operand_index == 1 ? plan.cluster_size : 1);
}

/// The axes are the contiguous one, the strided one and the batch.
TensorMap encode_tensor_map(const Contraction& contraction, const Plan& plan, int operand_index) {
  constexpr int kSwizzle128 = 3;
  constexpr int kTypeOfSize[] = {0, 0, 1, 0, 11};  // UINT8, UINT16 and TFLOAT32.
  const View& operand = get_operand(contraction, plan, operand_index);
  const int size = get_size(operand.type);
  std::uint64_t extents[] = {
      static_cast<std::uint64_t>(contraction.k),
      static_cast<std::uint64_t>(get_extent(contraction, plan, operand_index)),
      static_cast<std::uint64_t>(contraction.batch_count)};
  unsigned box[] = {static_cast<unsigned>(kRowSize / size),
                    static_cast<unsigned>(get_box_extent(operand, plan, operand_index)), 1};
  if (!is_k_major(operand)) {
    std::swap(extents[0], extents[1]);
    box[1] = plan.tile_k;
  }
  const Axis& strided_axis = operand.axes[is_k_major(operand) ? kOuterAxis : kInnerAxis];
  const std::uint64_t strides[] = {static_cast<std::uint64_t>(strided_axis.digits[0].byte_stride),
                                   static_cast<std::uint64_t>(operand.batch_byte_stride)};
  const unsigned steps[] = {1, 1, 1};
  TensorMap map;
  check_cuda_status(cuTensorMapEncodeTiled(&map, kTypeOfSize[size], 3, operand.data, extents,
                                           strides, box, steps, 0, kSwizzle128, 0, 0),
                    "cuTensorMapEncodeTiled");
  return map;
}

/// A position in the ring of stages. The phase is the parity of the passes through the ring.
struct RingPosition {
  void advance(int stage_count) const {
    const Value wraps = stage == stage_count - 1;
    phase.assign(select(wraps, phase ^ 1, phase));
    stage.assign(select(wraps, 0, stage + 1));
  }

  Variable stage{0};
  Variable phase{0};
};

class WgmmaKernel {
 public:
  WgmmaKernel(const TileParameters& parameters, const Plan& plan)
      : parameters_(parameters),
        plan_(plan),

        type_(parameters.operands[0].type),
        stage_size_(plan.get_stage_size(type_)),
        consumer_count_(plan.get_warp_count() * kWarpSize),
        thread_(read_special_register("tid.x")),
        first_stage_(get_shared_memory_base()),
        staging_address_(first_stage_ + plan.stage_count * stage_size_),
        barriers_(staging_address_ + get_staging_size(plan, get_traits(type_).arithmetic_type)) {}

  void generate() const {
    require_target(Target::kSm90a);
    const Value is_producer = thread_ == consumer_count_;
    emit_if(is_producer, [&] {
      for (int stage = 0; stage < plan_.stage_count; ++stage) {
        emit("mbarrier.init.shared.b64 {}, 1", get_full_barrier(stage));
        emit("mbarrier.init.shared.b64 {}, {}", get_empty_barrier(stage),
             plan_.get_warp_count() * plan_.cluster_size);
      }
      emit("fence.proxy.async.shared::cta");
    });
    if (plan_.cluster_size == 1) {
      emit_block_barrier();
    } else {
      emit("fence.mbarrier_init.release.cluster");
      emit("barrier.cluster.arrive.relaxed.aligned");
      emit("barrier.cluster.wait.aligned");
    }
    // ptxas must see that the lanes of a warp agree, or it would not let wgmma overlap.
    const Value warpgroup = allocate_register(Type::kInt32);
    emit("shfl.sync.idx.b32 {}, {}, 0, 31, -1", warpgroup, thread_ / kWarpgroupSize);
    emit_if(
        warpgroup < consumer_count_ / kWarpgroupSize, [&] { emit_consumer(warpgroup); },
        [&] { emit_if(is_producer, [&] { emit_producer(); }); });
  }

 private:
  std::string get_full_barrier(const Value& stage) const {
    return format_address({barriers_ + stage * kStageBarriersSize});
  }
  std::string get_empty_barrier(const Value& stage) const {
    return format_address({barriers_ + stage * kStageBarriersSize, kStageBarriersSize / 2});
  }

  static void wait_for_phase(const std::string& barrier, const Value& phase) {
    emit_do_while([&] {
      const Value is_complete = allocate_register(Type::kPredicate);
      emit("mbarrier.try_wait.parity.shared.b64 {}, {}, {}", is_complete, barrier, phase);
      return !is_complete;
    });
  }

  void copy_tile(const Tile& tile, int operand_index, const Value& map, const Value& k,
                 const Value& stage_address, const std::string& barrier) const {
    const View& operand = parameters_.operands[operand_index];
    const bool is_shared = operand_index == 1 && plan_.cluster_size > 1;
    const int part_extent = plan_.tile[operand_index] / (is_shared ? plan_.cluster_size : 1);
    const Value first = is_shared ? read_special_register("cluster_ctarank") * part_extent : 0;
    for (int outer = 0; outer < part_extent;
         outer += get_box_extent(operand, plan_, operand_index)) {
      Values coordinates{k, tile.origin[operand_index] + first + outer, tile.batch};
      if (!is_k_major(operand)) std::swap(coordinates[0], coordinates[1]);
      emit(
          "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes{} {}, "
          "[{}, {}], {}{}",
          is_shared ? ".multicast::cluster" : "",
          format_address({stage_address + first * kRowSize,
                          (operand_index * plan_.tile[0] + outer) * kRowSize}),
          map, format_vector(coordinates), barrier,
          is_shared ? fmt::format(", {}", (1 << plan_.cluster_size) - 1) : "");
    }
  }

  /// One lane of each warp arrives in each block that writes the stage.
  void release_stage(const Value& stage, const Value& guard) const {
    const Value lane = thread_ % kWarpSize;
    const Value arrives = guard & (lane < plan_.cluster_size);
    if (plan_.cluster_size == 1)
      return emit_guarded(arrives, "mbarrier.arrive.shared.b64 _, {}", get_empty_barrier(stage));
    const Value remote_barriers = allocate_register(Type::kInt32);
    emit("mapa.shared::cluster.u32 {}, {}, {}", remote_barriers, barriers_,
         lane % plan_.cluster_size);
    emit_guarded(arrives, "mbarrier.arrive.shared::cluster.b64 _, [{}+{}]",
                 remote_barriers + stage * kStageBarriersSize, kStageBarriersSize / 2);
  }

  void for_each_tile(const std::function<void(const Tile&)>& body) const {
    const Variable index(read_special_register("ctaid.x"));
    emit_do_while([&] {
      body(Tile(parameters_, plan_, index));
      index += read_special_register("nctaid.x");
      return index < load_parameter(parameters_.tile_count);
    });
  }

  void emit_producer() const {
    const std::array maps{get_parameter_address(parameters_.tensor_maps[0]),
                          get_parameter_address(parameters_.tensor_maps[1])};
    const RingPosition position;
    for_each_tile([&](const Tile& tile) {
      emit_for(tile.k_begin, tile.k_end, plan_.tile_k, [&](const Value& k) {
        wait_for_phase(get_empty_barrier(position.stage), position.phase ^ 1);
        const std::string barrier = get_full_barrier(position.stage);
        emit("mbarrier.arrive.expect_tx.shared.b64 _, {}, {}", barrier, stage_size_);
        const Value stage_address = first_stage_ + position.stage * stage_size_;
        for (const int index : {0, 1})
          copy_tile(tile, index, maps[index], k, stage_address, barrier);
        position.advance(plan_.stage_count);
      });
    });
    // The block must exist until the others of its cluster have released every stage.
    emit_for(0, plan_.cluster_size > 1 ? plan_.stage_count : 0, 1, [&](const Value& /*index*/) {
      wait_for_phase(get_empty_barrier(position.stage), position.phase ^ 1);
      position.advance(plan_.stage_count);
    });
  }

  /// The matrix descriptor of step `step` of the tile at `address`.
  Value make_descriptor(int operand_index, const Value& address, int step) const {
    const bool is_along_k = is_k_major(parameters_.operands[operand_index]);
    const int step_size = is_along_k ? 32 : 16 * kRowSize;
    const int panel_size = is_along_k ? 16 : kWarpgroupRows * kRowSize;
    constexpr int kSwizzleAndStride = (1 << 30) | (8 * kRowSize / 16);
    Value descriptor = allocate_register(Type::kInt64);
    emit("mov.b64 {}, {{{}, {}}}", descriptor,
         ((address & 0x3ffff) >> 4) + (step * step_size / 16 + (panel_size / 16 << 16)),
         Variable(kSwizzleAndStride));
    return descriptor;
  }

  void multiply_stage(const Values& sums, bool overwrites, const Value& stage_address,
                      const Value& warpgroup) const {
    std::string options = type_ == DataType::kI8 ? "" : ", 1, 1";
    for (int index = 0; get_size(type_) == 2 && index < 2; ++index)
      options += is_k_major(parameters_.operands[index]) ? ", 0" : ", 1";
    const Value rows = stage_address + warpgroup * (kWarpgroupRows * kRowSize);
    const Value columns = stage_address + plan_.tile[0] * kRowSize;
    emit("wgmma.fence.sync.aligned");
    for (int step = 0; step < kStepsPerStage; ++step) {
      emit("wgmma.mma_async.sync.aligned.m64n{}k{}.{} {}, {}, {}, {}{}", plan_.tile[1],
           plan_.tile_k / kStepsPerStage, format_product_types(type_, parameters_.operands[1].type),
           format_vector(sums), make_descriptor(0, rows, step), make_descriptor(1, columns, step),
           overwrites && step == 0 ? 0 : 1, options);
    }
    emit("wgmma.commit_group.sync.aligned");
  }

  void emit_consumer(const Value& warpgroup) const {
    const RingPosition position;
    for_each_tile([&](const Tile& tile) { compute_tile(tile, position, warpgroup); });
  }

  void compute_tile(const Tile& tile, const RingPosition& position, const Value& warpgroup) const {
    const Accumulators accumulators = make_mma_accumulators(plan_, type_);
    Values sums;
    for (const Accumulators::Run& run : accumulators.runs)
      sums.insert(sums.end(), run.sums.begin(), run.sums.end());
    // Tensor cores keep few bits of a sum of fp8 products, so each stage's is added outside them.
    const bool adds_separately = is_fp8(type_);
    Values targets = sums;
    for (std::size_t index = 0; adds_separately && index < sums.size(); ++index)
      targets[index] = Variable(make_constant(Type::kFloat32, 0));

    const Variable previous_stage(0);
    const Variable k(tile.k_begin);
    emit_do_while([&] {
      wait_for_phase(get_full_barrier(position.stage), position.phase);
      multiply_stage(targets, adds_separately, first_stage_ + position.stage * stage_size_,
                     warpgroup);
      emit("wgmma.wait_group.sync.aligned {}", adds_separately ? 0 : 1);
      release_stage(previous_stage, k != tile.k_begin);
      for (std::size_t index = 0; adds_separately && index < sums.size(); ++index)
        emit("add.f32 {0}, {0}, {1}", sums[index], targets[index]);
      previous_stage.assign(position.stage);
      position.advance(plan_.stage_count);
      k += plan_.tile_k;
      return k < tile.k_end;
    });
    emit("wgmma.wait_group.sync.aligned 0");
    release_stage(previous_stage, true);
    write_accumulators(accumulators, parameters_, plan_, tile, staging_address_);
  }

  const TileParameters& parameters_;
  const Plan& plan_;

  DataType type_;
  int stage_size_;
  int consumer_count_;
  Value thread_;
  Value first_stage_;
  Value staging_address_;
  Value barriers_;
};

}  // namespace

bool is_wgmma_operand(const View& operand) {
  const int size = get_size(operand.type);
  const int contiguous_axis = is_k_major(operand) ? kInnerAxis : kOuterAxis;
  const std::int64_t strides[] = {operand.axes[1 - contiguous_axis].digits[0].byte_stride,
                                  operand.batch_byte_stride};
  // The TMA needs no whole number of vectors in a row.
  const auto is_encodable = [](std::int64_t stride) {
    return stride % 16 == 0 && stride >> 40 == 0;
  };
  return operand.is_strided() && operand.is_contiguous(contiguous_axis) && size <= 4 &&
         (is_k_major(operand) || size == 2) &&
         reinterpret_cast<std::uintptr_t>(operand.data) % 16 == 0 &&
         std::all_of(std::begin(strides), std::end(strides), is_encodable);
}

void launch_wgmma_kernel(const Contraction& contraction, const Plan& plan, Stream stream) {
  TileParameters parameters(contraction, plan);
  for (const int index : {0, 1})
    parameters.tensor_maps[index] = encode_tensor_map(contraction, plan, index);
  launch_tiles(contraction, plan, parameters, stream,
               [&] { WgmmaKernel(parameters, plan).generate(); });
}

}  // namespace gputlm::gemm
