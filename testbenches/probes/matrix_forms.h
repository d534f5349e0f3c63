// The instructions of matrices.cu, each with the kinds of its factors and of its addend.
// They read a0 to a7, b0 to b7 and c0 to c7, or A0 and so on for f64, and the metadata in e.
// Their results are operands 0 to 63, or 64 to 67 for f64.
#pragma once

// clang-format off
#define R1(r) "{" r "0}"
#define R2(r) "{" r "0, " r "1}"
#define R4(r) "{" NAMES_4(r) "}"
#define R8(r) "{" NAMES_8(r) "}"
#define R64(r) "{" NAMES_64(r) "}"
#define WIDE_1 "{%64}"
#define WIDE_2 "{%64, %65}"
#define WIDE_4 "{%64, %65, %66, %67}"
#define OPERANDS(d, a, b, c) " " R##d("%") ", " R##a("a") ", " R##b("b") ", " R##c("c")
#define WIDE(d, a, b) " " WIDE_##d ", " R##a("A") ", " R##b("B") ", " R##d("C")

#define MMA(X, from, to, shape, types, a, b, c) \
  X(from, from, to, "mma.sync.aligned." shape ".row.col." types OPERANDS(c, a, b, c))
#define SPARSE(X, from, to, shape, types, a, c, selector) \
  X(from, from, to, "mma.sp::ordered_metadata.sync.aligned." shape ".row.col." types OPERANDS(c, a, a, c) ", e, " #selector)
#define QUADS(X, layouts) \
  X(kF16, kF16, kF32, "mma.sync.aligned.m8n8k4." layouts ".f32.f16.f16.f32" OPERANDS(8, 2, 2, 8)) \
  X(kF16, kF16, kF16, "mma.sync.aligned.m8n8k4." layouts ".f16.f16.f16.f16" OPERANDS(4, 2, 2, 4))
#define LOAD(X, matrix, rest, list) X(kBits, kBits, kBits, "wmma.load." matrix ".sync.aligned." rest " " list ", [pool], 64")
#define LOADS(X, shape, type, a, b) \
  LOAD(X, "a", "row." shape "." type, a) LOAD(X, "a", "col." shape "." type, a) \
  LOAD(X, "b", "row." shape "." type, b) LOAD(X, "b", "col." shape "." type, b)
#define LOAD_C(X, shape, type, c) LOAD(X, "c", "row." shape "." type, c) LOAD(X, "c", "col." shape "." type, c)
#define WMMA(X, from, to, rest, a, b, c) X(from, from, to, "wmma.mma.sync.aligned.row.col." rest OPERANDS(c, a, b, c))
#define WMMA_SHAPE(X, shape, a16, b16, a8, b8) \
  LOADS(X, shape, "f16", R8("%"), R8("%")) LOADS(X, shape, "bf16", R##a16("%"), R##b16("%")) \
  LOADS(X, shape, "s8", R##a8("%"), R##b8("%")) LOAD_C(X, shape, "f32", R8("%")) LOAD_C(X, shape, "f16", R4("%")) \
  WMMA(X, kF16, kF32, shape ".f32.f32", 8, 8, 8) WMMA(X, kF16, kF16, shape ".f16.f16", 8, 8, 4) \
  WMMA(X, kBf16, kF32, shape ".f32.bf16.bf16.f32", a16, b16, 8) WMMA(X, kBits, kBits, shape ".s32.u8.u8.s32", a8, b8, 8)

#define WARP_FORMS(X) \
  MMA(X, kF16, kF32, "m16n8k16", "f32.f16.f16.f32", 4, 2, 4) MMA(X, kF16, kF32, "m16n8k8", "f32.f16.f16.f32", 2, 1, 4) \
  MMA(X, kF16, kF16, "m16n8k16", "f16.f16.f16.f16", 4, 2, 2) MMA(X, kF16, kF16, "m16n8k8", "f16.f16.f16.f16", 2, 1, 2) \
  MMA(X, kBf16, kF32, "m16n8k16", "f32.bf16.bf16.f32", 4, 2, 4) MMA(X, kBf16, kF32, "m16n8k8", "f32.bf16.bf16.f32", 2, 1, 4) \
  MMA(X, kF32, kF32, "m16n8k8", "f32.tf32.tf32.f32", 4, 2, 4) MMA(X, kF32, kF32, "m16n8k4", "f32.tf32.tf32.f32", 2, 1, 4) \
  MMA(X, kE4M3, kF32, "m16n8k32", "f32.e4m3.e4m3.f32", 4, 2, 4) MMA(X, kE5M2, kF32, "m16n8k16", "f32.e5m2.e5m2.f32", 2, 1, 4) \
  MMA(X, kE4M3, kF16, "m16n8k32", "f16.e4m3.e4m3.f16", 4, 2, 2) \
  X(kE4M3, kE5M2, kF32, "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32" OPERANDS(4, 4, 2, 4)) \
  MMA(X, kBits, kBits, "m8n8k16", "s32.s8.u8.s32", 1, 1, 2) MMA(X, kBits, kBits, "m16n8k16", "s32.u8.s8.s32", 2, 1, 4) \
  MMA(X, kBits, kBits, "m16n8k32", "s32.s8.s8.s32", 4, 2, 4) MMA(X, kBits, kBits, "m16n8k32", "satfinite.s32.s8.u8.s32", 4, 2, 4) \
  MMA(X, kBits, kBits, "m8n8k32", "s32.s4.u4.s32", 1, 1, 2) MMA(X, kBits, kBits, "m16n8k32", "s32.u4.s4.s32", 2, 1, 4) \
  MMA(X, kBits, kBits, "m16n8k64", "s32.s4.s4.s32", 4, 2, 4) \
  MMA(X, kBits, kBits, "m8n8k128", "s32.b1.b1.s32.xor.popc", 1, 1, 2) MMA(X, kBits, kBits, "m16n8k256", "s32.b1.b1.s32.and.popc", 4, 2, 4) \
  X(kF64, kF64, kF64, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64" WIDE(2, 1, 1)) \
  X(kF64, kF64, kF64, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.rm" WIDE(2, 1, 1)) \
  X(kF64, kF64, kF64, "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64" WIDE(4, 2, 1)) \
  X(kF64, kF64, kF64, "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64" WIDE(4, 4, 2)) \
  X(kF64, kF64, kF64, "mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64" WIDE(4, 8, 4)) \
  QUADS(X, "row.col") QUADS(X, "col.row") \
  SPARSE(X, kF16, kF32, "m16n8k32", "f32.f16.f16.f32", 4, 4, 0) SPARSE(X, kF16, kF16, "m16n8k32", "f16.f16.f16.f16", 4, 2, 1) \
  SPARSE(X, kF16, kF32, "m16n8k16", "f32.f16.f16.f32", 2, 4, 2) SPARSE(X, kBf16, kF32, "m16n8k16", "f32.bf16.bf16.f32", 2, 4, 3) \
  SPARSE(X, kF32, kF32, "m16n8k16", "f32.tf32.tf32.f32", 4, 4, 1) SPARSE(X, kF32, kF32, "m16n8k8", "f32.tf32.tf32.f32", 2, 4, 2) \
  SPARSE(X, kBits, kBits, "m16n8k64", "s32.s8.u8.s32", 4, 4, 0) SPARSE(X, kBits, kBits, "m16n8k32", "s32.u8.s8.s32", 2, 4, 1) \
  SPARSE(X, kBits, kBits, "m16n8k128", "s32.s4.u4.s32", 4, 4, 0) SPARSE(X, kBits, kBits, "m16n8k64", "s32.u4.s4.s32", 2, 4, 1) \
  SPARSE(X, kE4M3, kF32, "m16n8k64", "f32.e4m3.e4m3.f32", 4, 4, 0) \
  WMMA_SHAPE(X, "m16n16k16", 4, 4, 2, 2) WMMA_SHAPE(X, "m32n8k16", 8, 2, 4, 1) WMMA_SHAPE(X, "m8n32k16", 2, 8, 1, 4) \
  LOADS(X, "m16n16k8", "tf32", R4("%"), R4("%")) WMMA(X, kF32, kF32, "m16n16k8.f32.tf32.tf32.f32", 4, 4, 8) \
  LOADS(X, "m8n8k4", "f64", WIDE_1, WIDE_1) LOAD_C(X, "m8n8k4", "f64", WIDE_2) \
  X(kF64, kF64, kF64, "wmma.mma.sync.aligned.row.col.m8n8k4.f64.f64.f64.f64" WIDE(2, 1, 1)) \
  LOAD(X, "a", "row.m8n8k32.s4", R1("%")) LOAD(X, "b", "col.m8n8k32.u4", R1("%")) LOAD_C(X, "m8n8k32", "s32", R2("%")) \
  WMMA(X, kBits, kBits, "m8n8k32.s32.s4.s4.s32", 1, 1, 2) \
  X(kF16, kF16, kF16, "wmma.mma.sync.aligned.col.row.m16n16k16.f32.f16" OPERANDS(8, 8, 8, 4)) \
  X(kF16, kF16, kF32, "wmma.mma.sync.aligned.row.row.m16n16k16.f16.f32" OPERANDS(4, 8, 8, 8)) \
  X(kBits, kBits, kBits, "movmatrix.sync.aligned.m8n8.trans.b16 %0, a0") \
  X(kBits, kBits, kBits, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 " R1("%") ", [row]") \
  X(kBits, kBits, kBits, "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 " R2("%") ", [row]") \
  X(kBits, kBits, kBits, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 " R4("%") ", [row]") \
  X(kBits, kBits, kBits, "stmatrix.sync.aligned.m8n8.x2.shared.b16 [row], " R2("c") THEN_READ_ROW) \
  X(kBits, kBits, kBits, "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [row], " R4("c") THEN_READ_ROW)
#define THEN_READ_ROW "; bar.warp.sync -1; ld.shared.v4.b32 " R4("%") ", [row]"

// These add to their results, and find A and B through the descriptors sa and sb.
#define WGMMA(X, from, to, rest, d, more) X(from, from, to, "wgmma.mma_async.sync.aligned." rest " " R##d("%") ", " more)
#define WG_SPARSE(X, from, to, rest, more) X(from, from, to, "wgmma.mma_async.sp.sync.aligned." rest " " R8("%") ", " more)
#define WARPGROUP_FORMS(X) \
  WGMMA(X, kF16, kF32, "m64n8k16.f32.f16.f16", 4, "sa, sb, 1, 1, 1, 0, 0") \
  WGMMA(X, kF16, kF16, "m64n16k16.f16.f16.f16", 4, "sa, sb, 1, -1, 1, 1, 0") \
  WGMMA(X, kBf16, kF32, "m64n128k16.f32.bf16.bf16", 64, "sa, sb, 0, 1, -1, 1, 1") \
  WGMMA(X, kBf16, kF32, "m64n128k16.f32.bf16.bf16", 64, R4("a") ", sb, 1, 1, 1, 0") \
  WGMMA(X, kF16, kF32, "m64n16k16.f32.f16.f16", 8, R4("a") ", sb, odd, -1, 1, 1") \
  WGMMA(X, kF32, kF32, "m64n16k8.f32.tf32.tf32", 8, "sa, sb, 1, 1, 1") \
  WGMMA(X, kF32, kF32, "m64n16k8.f32.tf32.tf32", 8, R4("a") ", sb, 1, 1, -1") \
  WGMMA(X, kE4M3, kF32, "m64n16k32.f32.e4m3.e4m3", 8, "sa, sb, 1, 1, 1") \
  WGMMA(X, kE5M2, kF32, "m64n16k32.f32.e5m2.e5m2", 8, R4("a") ", sb, 0, -1, 1") \
  WGMMA(X, kE4M3, kF16, "m64n16k32.f16.e4m3.e4m3", 4, "sa, sb, 1, 1, 1") \
  X(kE5M2, kE4M3, kF32, "wgmma.mma_async.sync.aligned.m64n16k32.f32.e5m2.e4m3 " R8("%") ", sa, sb, 1, 1, 1") \
  WGMMA(X, kBits, kBits, "m64n16k32.s32.s8.u8", 8, "sa, sb, 1") \
  WGMMA(X, kBits, kBits, "m64n16k32.satfinite.s32.u8.s8", 8, R4("a") ", sb, 1") \
  WGMMA(X, kBits, kBits, "m64n16k256.s32.b1.b1.and.popc", 8, "sa, sb, 1") \
  WG_SPARSE(X, kF16, kF32, "m64n16k32.f32.f16.f16", "sa, sb, e, 1, 1, 1, 1, 0, 0") \
  WG_SPARSE(X, kBf16, kF32, "m64n16k32.f32.bf16.bf16", R4("a") ", sb, e, 0, 1, 1, 1, 1") \
  WG_SPARSE(X, kF32, kF32, "m64n16k16.f32.tf32.tf32", "sa, sb, e, 0, 1, 1, 1") \
  WG_SPARSE(X, kE4M3, kF32, "m64n16k64.f32.e4m3.e4m3", "sa, sb, e, 0, 1, 1, 1") \
  WG_SPARSE(X, kBits, kBits, "m64n16k64.s32.s8.s8", R4("a") ", sb, e, 0, 1")
// clang-format on
