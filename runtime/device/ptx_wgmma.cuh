// Hopper's warpgroup matrix instruction, for every width from 8 to 256.
#pragma once

#include "gemmgen/types.cuh"

namespace gg {

GG_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GG_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
GG_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving uses of the sums across a wait or a fence.
template <int COUNT>
GG_DEVICE void pin_registers(float (&sums)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; ++i)
    asm volatile("" : "+f"(sums[i])::"memory");
}

template <class Word, int COUNT>
GG_DEVICE void pin_registers(Word (&words)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; ++i)
    asm volatile("" : "+r"(words[i])::"memory");
}

// wgmma<TYPE, A_MAJOR, B_MAJOR>(sums, a, b, accumulate) starts
//   sums[64xN] = a[64x16] * b[16xN] + (accumulate ? sums : 0)
// where `sums` has N / 2 elements and a and b are shared-memory descriptors. With 8 bits, K is 32,
// and both operands are K-major. wgmma_from_registers always accumulates. Its `a` is mma's tall
// operand in each of the four warps, and may not change until the wait.
// Inline assembly has no operand packs, so each width extends the lists of the one before.
// clang-format off
#define GG_FOUR(R, i) R(sums[i]), R(sums[(i) + 1]), R(sums[(i) + 2]), R(sums[(i) + 3])
#define GG_NAMES_8 "%0,%1,%2,%3"
#define GG_SUMS_8(R) GG_FOUR(R, 0)
#define GG_NAMES_16 GG_NAMES_8 ",%4,%5,%6,%7"
#define GG_SUMS_16(R) GG_SUMS_8(R), GG_FOUR(R, 4)
#define GG_NAMES_24 GG_NAMES_16 ",%8,%9,%10,%11"
#define GG_SUMS_24(R) GG_SUMS_16(R), GG_FOUR(R, 8)
#define GG_NAMES_32 GG_NAMES_24 ",%12,%13,%14,%15"
#define GG_SUMS_32(R) GG_SUMS_24(R), GG_FOUR(R, 12)
#define GG_NAMES_40 GG_NAMES_32 ",%16,%17,%18,%19"
#define GG_SUMS_40(R) GG_SUMS_32(R), GG_FOUR(R, 16)
#define GG_NAMES_48 GG_NAMES_40 ",%20,%21,%22,%23"
#define GG_SUMS_48(R) GG_SUMS_40(R), GG_FOUR(R, 20)
#define GG_NAMES_56 GG_NAMES_48 ",%24,%25,%26,%27"
#define GG_SUMS_56(R) GG_SUMS_48(R), GG_FOUR(R, 24)
#define GG_NAMES_64 GG_NAMES_56 ",%28,%29,%30,%31"
#define GG_SUMS_64(R) GG_SUMS_56(R), GG_FOUR(R, 28)
#define GG_NAMES_72 GG_NAMES_64 ",%32,%33,%34,%35"
#define GG_SUMS_72(R) GG_SUMS_64(R), GG_FOUR(R, 32)
#define GG_NAMES_80 GG_NAMES_72 ",%36,%37,%38,%39"
#define GG_SUMS_80(R) GG_SUMS_72(R), GG_FOUR(R, 36)
#define GG_NAMES_88 GG_NAMES_80 ",%40,%41,%42,%43"
#define GG_SUMS_88(R) GG_SUMS_80(R), GG_FOUR(R, 40)
#define GG_NAMES_96 GG_NAMES_88 ",%44,%45,%46,%47"
#define GG_SUMS_96(R) GG_SUMS_88(R), GG_FOUR(R, 44)
#define GG_NAMES_104 GG_NAMES_96 ",%48,%49,%50,%51"
#define GG_SUMS_104(R) GG_SUMS_96(R), GG_FOUR(R, 48)
#define GG_NAMES_112 GG_NAMES_104 ",%52,%53,%54,%55"
#define GG_SUMS_112(R) GG_SUMS_104(R), GG_FOUR(R, 52)
#define GG_NAMES_120 GG_NAMES_112 ",%56,%57,%58,%59"
#define GG_SUMS_120(R) GG_SUMS_112(R), GG_FOUR(R, 56)
#define GG_NAMES_128 GG_NAMES_120 ",%60,%61,%62,%63"
#define GG_SUMS_128(R) GG_SUMS_120(R), GG_FOUR(R, 60)
#define GG_NAMES_136 GG_NAMES_128 ",%64,%65,%66,%67"
#define GG_SUMS_136(R) GG_SUMS_128(R), GG_FOUR(R, 64)
#define GG_NAMES_144 GG_NAMES_136 ",%68,%69,%70,%71"
#define GG_SUMS_144(R) GG_SUMS_136(R), GG_FOUR(R, 68)
#define GG_NAMES_152 GG_NAMES_144 ",%72,%73,%74,%75"
#define GG_SUMS_152(R) GG_SUMS_144(R), GG_FOUR(R, 72)
#define GG_NAMES_160 GG_NAMES_152 ",%76,%77,%78,%79"
#define GG_SUMS_160(R) GG_SUMS_152(R), GG_FOUR(R, 76)
#define GG_NAMES_168 GG_NAMES_160 ",%80,%81,%82,%83"
#define GG_SUMS_168(R) GG_SUMS_160(R), GG_FOUR(R, 80)
#define GG_NAMES_176 GG_NAMES_168 ",%84,%85,%86,%87"
#define GG_SUMS_176(R) GG_SUMS_168(R), GG_FOUR(R, 84)
#define GG_NAMES_184 GG_NAMES_176 ",%88,%89,%90,%91"
#define GG_SUMS_184(R) GG_SUMS_176(R), GG_FOUR(R, 88)
#define GG_NAMES_192 GG_NAMES_184 ",%92,%93,%94,%95"
#define GG_SUMS_192(R) GG_SUMS_184(R), GG_FOUR(R, 92)
#define GG_NAMES_200 GG_NAMES_192 ",%96,%97,%98,%99"
#define GG_SUMS_200(R) GG_SUMS_192(R), GG_FOUR(R, 96)
#define GG_NAMES_208 GG_NAMES_200 ",%100,%101,%102,%103"
#define GG_SUMS_208(R) GG_SUMS_200(R), GG_FOUR(R, 100)
#define GG_NAMES_216 GG_NAMES_208 ",%104,%105,%106,%107"
#define GG_SUMS_216(R) GG_SUMS_208(R), GG_FOUR(R, 104)
#define GG_NAMES_224 GG_NAMES_216 ",%108,%109,%110,%111"
#define GG_SUMS_224(R) GG_SUMS_216(R), GG_FOUR(R, 108)
#define GG_NAMES_232 GG_NAMES_224 ",%112,%113,%114,%115"
#define GG_SUMS_232(R) GG_SUMS_224(R), GG_FOUR(R, 112)
#define GG_NAMES_240 GG_NAMES_232 ",%116,%117,%118,%119"
#define GG_SUMS_240(R) GG_SUMS_232(R), GG_FOUR(R, 116)
#define GG_NAMES_248 GG_NAMES_240 ",%120,%121,%122,%123"
#define GG_SUMS_248(R) GG_SUMS_240(R), GG_FOUR(R, 120)
#define GG_NAMES_256 GG_NAMES_248 ",%124,%125,%126,%127"
#define GG_SUMS_256(R) GG_SUMS_248(R), GG_FOUR(R, 124)

#define GG_START(N, rest) "wgmma.mma_async.sync.aligned.m64n" #N rest " {" GG_NAMES_##N "}, "
#define GG_IF(operand) "{ .reg .pred p; setp.ne.b32 p, " operand ", 0;\n"

// X0 to X5 name the operands after the sums.
#define GG_WGMMA_16(type, N, X0, X1, X2, X3, X4, X5)                                               \
  asm volatile(GG_IF(X2) GG_START(N, "k16.f32." type "." type)                                     \
               X0 ", " X1 ", p, 1, 1, " X3 ", " X4 "; }"                                           \
               : GG_SUMS_##N("+f")                                                                 \
               : "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(A_MAJOR)), "n"(int(B_MAJOR)))

#define GG_WGMMA_ALONG_K(types, N, X0, X1, X2, ...)                                                \
  asm volatile(GG_IF(X2) GG_START(N, types) X0 ", " X1 ", p, 1, 1; }"                              \
               : GG_SUMS_##N("+f") : "l"(a), "l"(b), "r"(int(accumulate)))

#define GG_WGMMA_FP8(types, ...) GG_WGMMA_ALONG_K("k32.f32." types, __VA_ARGS__)

#define GG_WGMMA_I8(N, X0, X1, X2, ...)                                                            \
  asm volatile(GG_IF(X2) GG_START(N, "k32.s32.s8.s8") X0 ", " X1 ", p; }"                          \
               : GG_SUMS_##N("+r") : "l"(a), "l"(b), "r"(int(accumulate)))

#define GG_WGMMA_HELD(type, N, X0, X1, X2, X3, X4, X5)                                             \
  asm volatile(GG_IF("1") GG_START(N, "k16.f32." type "." type)                                    \
               "{" X0 ", " X1 ", " X2 ", " X3 "}, " X4 ", p, 1, 1, " X5 "; }"                      \
               : GG_SUMS_##N("+f")                                                                 \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int(B_MAJOR)))

#define GG_WGMMA(N, ...)                                                                           \
  template <Dtype TYPE, Major A_MAJOR, Major B_MAJOR, Dtype B_TYPE = TYPE>                         \
  GG_DEVICE void wgmma(float (&sums)[(N) / 2], u64 a, u64 b, bool accumulate) {                    \
    if constexpr (TYPE == BF16) GG_WGMMA_16("bf16", N, __VA_ARGS__);                               \
    else if constexpr (TYPE == F16) GG_WGMMA_16("f16", N, __VA_ARGS__);                            \
    else if constexpr (TYPE == F32) GG_WGMMA_ALONG_K("k8.f32.tf32.tf32", N, __VA_ARGS__);          \
    else if constexpr (TYPE == E4M3 && B_TYPE == E4M3) GG_WGMMA_FP8("e4m3.e4m3", N, __VA_ARGS__);  \
    else if constexpr (TYPE == E4M3) GG_WGMMA_FP8("e4m3.e5m2", N, __VA_ARGS__);                    \
    else if constexpr (B_TYPE == E4M3) GG_WGMMA_FP8("e5m2.e4m3", N, __VA_ARGS__);                  \
    else GG_WGMMA_FP8("e5m2.e5m2", N, __VA_ARGS__);                                                \
  }                                                                                                \
  template <Dtype TYPE, Major A_MAJOR, Major B_MAJOR>                                              \
  GG_DEVICE void wgmma(int (&sums)[(N) / 2], u64 a, u64 b, bool accumulate) {                      \
    GG_WGMMA_I8(N, __VA_ARGS__);                                                                   \
  }                                                                                                \
  template <Dtype TYPE, Major B_MAJOR>                                                             \
  GG_DEVICE void wgmma_from_registers(float (&sums)[(N) / 2], const u32 (&a)[4], u64 b) {          \
    if constexpr (TYPE == BF16) GG_WGMMA_HELD("bf16", N, __VA_ARGS__);                             \
    else GG_WGMMA_HELD("f16", N, __VA_ARGS__);                                                     \
  }

GG_WGMMA(8, "%4", "%5", "%6", "%7", "%8", "%9")
GG_WGMMA(16, "%8", "%9", "%10", "%11", "%12", "%13")
GG_WGMMA(24, "%12", "%13", "%14", "%15", "%16", "%17")
GG_WGMMA(32, "%16", "%17", "%18", "%19", "%20", "%21")
GG_WGMMA(40, "%20", "%21", "%22", "%23", "%24", "%25")
GG_WGMMA(48, "%24", "%25", "%26", "%27", "%28", "%29")
GG_WGMMA(56, "%28", "%29", "%30", "%31", "%32", "%33")
GG_WGMMA(64, "%32", "%33", "%34", "%35", "%36", "%37")
GG_WGMMA(72, "%36", "%37", "%38", "%39", "%40", "%41")
GG_WGMMA(80, "%40", "%41", "%42", "%43", "%44", "%45")
GG_WGMMA(88, "%44", "%45", "%46", "%47", "%48", "%49")
GG_WGMMA(96, "%48", "%49", "%50", "%51", "%52", "%53")
GG_WGMMA(104, "%52", "%53", "%54", "%55", "%56", "%57")
GG_WGMMA(112, "%56", "%57", "%58", "%59", "%60", "%61")
GG_WGMMA(120, "%60", "%61", "%62", "%63", "%64", "%65")
GG_WGMMA(128, "%64", "%65", "%66", "%67", "%68", "%69")
GG_WGMMA(136, "%68", "%69", "%70", "%71", "%72", "%73")
GG_WGMMA(144, "%72", "%73", "%74", "%75", "%76", "%77")
GG_WGMMA(152, "%76", "%77", "%78", "%79", "%80", "%81")
GG_WGMMA(160, "%80", "%81", "%82", "%83", "%84", "%85")
GG_WGMMA(168, "%84", "%85", "%86", "%87", "%88", "%89")
GG_WGMMA(176, "%88", "%89", "%90", "%91", "%92", "%93")
GG_WGMMA(184, "%92", "%93", "%94", "%95", "%96", "%97")
GG_WGMMA(192, "%96", "%97", "%98", "%99", "%100", "%101")
GG_WGMMA(200, "%100", "%101", "%102", "%103", "%104", "%105")
GG_WGMMA(208, "%104", "%105", "%106", "%107", "%108", "%109")
GG_WGMMA(216, "%108", "%109", "%110", "%111", "%112", "%113")
GG_WGMMA(224, "%112", "%113", "%114", "%115", "%116", "%117")
GG_WGMMA(232, "%116", "%117", "%118", "%119", "%120", "%121")
GG_WGMMA(240, "%120", "%121", "%122", "%123", "%124", "%125")
GG_WGMMA(248, "%124", "%125", "%126", "%127", "%128", "%129")
GG_WGMMA(256, "%128", "%129", "%130", "%131", "%132", "%133")
// clang-format on

} // namespace gg
