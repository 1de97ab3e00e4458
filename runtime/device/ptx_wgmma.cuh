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

// wgmma<TYPE, A_MAJOR, B_MAJOR>(sums, a, b, accumulate) starts
//   sums[64xN] = a[64x16] * b[16xN] + (accumulate ? sums : 0)
// where `sums` has N / 2 elements and a and b are shared-memory descriptors. With FP8, K is 32, and
// both operands are K-major.
// Inline assembly has no operand packs, so each width extends the lists of the one before.
// clang-format off
#define GG_FOUR(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define GG_NAMES_8 "%0,%1,%2,%3"
#define GG_SUMS_8 GG_FOUR(0)
#define GG_NAMES_16 GG_NAMES_8 ",%4,%5,%6,%7"
#define GG_SUMS_16 GG_SUMS_8, GG_FOUR(4)
#define GG_NAMES_24 GG_NAMES_16 ",%8,%9,%10,%11"
#define GG_SUMS_24 GG_SUMS_16, GG_FOUR(8)
#define GG_NAMES_32 GG_NAMES_24 ",%12,%13,%14,%15"
#define GG_SUMS_32 GG_SUMS_24, GG_FOUR(12)
#define GG_NAMES_40 GG_NAMES_32 ",%16,%17,%18,%19"
#define GG_SUMS_40 GG_SUMS_32, GG_FOUR(16)
#define GG_NAMES_48 GG_NAMES_40 ",%20,%21,%22,%23"
#define GG_SUMS_48 GG_SUMS_40, GG_FOUR(20)
#define GG_NAMES_56 GG_NAMES_48 ",%24,%25,%26,%27"
#define GG_SUMS_56 GG_SUMS_48, GG_FOUR(24)
#define GG_NAMES_64 GG_NAMES_56 ",%28,%29,%30,%31"
#define GG_SUMS_64 GG_SUMS_56, GG_FOUR(28)
#define GG_NAMES_72 GG_NAMES_64 ",%32,%33,%34,%35"
#define GG_SUMS_72 GG_SUMS_64, GG_FOUR(32)
#define GG_NAMES_80 GG_NAMES_72 ",%36,%37,%38,%39"
#define GG_SUMS_80 GG_SUMS_72, GG_FOUR(36)
#define GG_NAMES_88 GG_NAMES_80 ",%40,%41,%42,%43"
#define GG_SUMS_88 GG_SUMS_80, GG_FOUR(40)
#define GG_NAMES_96 GG_NAMES_88 ",%44,%45,%46,%47"
#define GG_SUMS_96 GG_SUMS_88, GG_FOUR(44)
#define GG_NAMES_104 GG_NAMES_96 ",%48,%49,%50,%51"
#define GG_SUMS_104 GG_SUMS_96, GG_FOUR(48)
#define GG_NAMES_112 GG_NAMES_104 ",%52,%53,%54,%55"
#define GG_SUMS_112 GG_SUMS_104, GG_FOUR(52)
#define GG_NAMES_120 GG_NAMES_112 ",%56,%57,%58,%59"
#define GG_SUMS_120 GG_SUMS_112, GG_FOUR(56)
#define GG_NAMES_128 GG_NAMES_120 ",%60,%61,%62,%63"
#define GG_SUMS_128 GG_SUMS_120, GG_FOUR(60)
#define GG_NAMES_136 GG_NAMES_128 ",%64,%65,%66,%67"
#define GG_SUMS_136 GG_SUMS_128, GG_FOUR(64)
#define GG_NAMES_144 GG_NAMES_136 ",%68,%69,%70,%71"
#define GG_SUMS_144 GG_SUMS_136, GG_FOUR(68)
#define GG_NAMES_152 GG_NAMES_144 ",%72,%73,%74,%75"
#define GG_SUMS_152 GG_SUMS_144, GG_FOUR(72)
#define GG_NAMES_160 GG_NAMES_152 ",%76,%77,%78,%79"
#define GG_SUMS_160 GG_SUMS_152, GG_FOUR(76)
#define GG_NAMES_168 GG_NAMES_160 ",%80,%81,%82,%83"
#define GG_SUMS_168 GG_SUMS_160, GG_FOUR(80)
#define GG_NAMES_176 GG_NAMES_168 ",%84,%85,%86,%87"
#define GG_SUMS_176 GG_SUMS_168, GG_FOUR(84)
#define GG_NAMES_184 GG_NAMES_176 ",%88,%89,%90,%91"
#define GG_SUMS_184 GG_SUMS_176, GG_FOUR(88)
#define GG_NAMES_192 GG_NAMES_184 ",%92,%93,%94,%95"
#define GG_SUMS_192 GG_SUMS_184, GG_FOUR(92)
#define GG_NAMES_200 GG_NAMES_192 ",%96,%97,%98,%99"
#define GG_SUMS_200 GG_SUMS_192, GG_FOUR(96)
#define GG_NAMES_208 GG_NAMES_200 ",%100,%101,%102,%103"
#define GG_SUMS_208 GG_SUMS_200, GG_FOUR(100)
#define GG_NAMES_216 GG_NAMES_208 ",%104,%105,%106,%107"
#define GG_SUMS_216 GG_SUMS_208, GG_FOUR(104)
#define GG_NAMES_224 GG_NAMES_216 ",%108,%109,%110,%111"
#define GG_SUMS_224 GG_SUMS_216, GG_FOUR(108)
#define GG_NAMES_232 GG_NAMES_224 ",%112,%113,%114,%115"
#define GG_SUMS_232 GG_SUMS_224, GG_FOUR(112)
#define GG_NAMES_240 GG_NAMES_232 ",%116,%117,%118,%119"
#define GG_SUMS_240 GG_SUMS_232, GG_FOUR(116)
#define GG_NAMES_248 GG_NAMES_240 ",%120,%121,%122,%123"
#define GG_SUMS_248 GG_SUMS_240, GG_FOUR(120)
#define GG_NAMES_256 GG_NAMES_248 ",%124,%125,%126,%127"
#define GG_SUMS_256 GG_SUMS_248, GG_FOUR(124)

#define GG_WGMMA_ASM(type, N, DESCRIPTORS, ACCUMULATE, MAJORS)                                     \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, " ACCUMULATE ", 0;\n"                               \
               "wgmma.mma_async.sync.aligned.m64n" #N "k16.f32." type "." type " {"                \
               GG_NAMES_##N "}, " DESCRIPTORS ", p, 1, 1, " MAJORS "; }"                           \
               : GG_SUMS_##N                                                                       \
               : "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(A_MAJOR)), "n"(int(B_MAJOR)))

#define GG_WGMMA_FP8(types, N, DESCRIPTORS, ACCUMULATE, MAJORS)                                    \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, " ACCUMULATE ", 0;\n"                               \
               "wgmma.mma_async.sync.aligned.m64n" #N "k32.f32." types " {"                        \
               GG_NAMES_##N "}, " DESCRIPTORS ", p, 1, 1; }"                                       \
               : GG_SUMS_##N                                                                       \
               : "l"(a), "l"(b), "r"(int(accumulate)))

#define GG_WGMMA(N, ...)                                                                           \
  template <Dtype TYPE, Major A_MAJOR, Major B_MAJOR, Dtype B_TYPE = TYPE>                         \
  GG_DEVICE void wgmma(float (&sums)[(N) / 2], u64 a, u64 b, bool accumulate) {                    \
    if constexpr (TYPE == BF16) GG_WGMMA_ASM("bf16", N, __VA_ARGS__);                              \
    else if constexpr (TYPE == F16) GG_WGMMA_ASM("f16", N, __VA_ARGS__);                           \
    else if constexpr (TYPE == E4M3 && B_TYPE == E4M3) GG_WGMMA_FP8("e4m3.e4m3", N, __VA_ARGS__);  \
    else if constexpr (TYPE == E4M3) GG_WGMMA_FP8("e4m3.e5m2", N, __VA_ARGS__);                    \
    else if constexpr (B_TYPE == E4M3) GG_WGMMA_FP8("e5m2.e4m3", N, __VA_ARGS__);                  \
    else GG_WGMMA_FP8("e5m2.e5m2", N, __VA_ARGS__);                                                \
  }

GG_WGMMA(8, "%4, %5", "%6", "%7, %8")
GG_WGMMA(16, "%8, %9", "%10", "%11, %12")
GG_WGMMA(24, "%12, %13", "%14", "%15, %16")
GG_WGMMA(32, "%16, %17", "%18", "%19, %20")
GG_WGMMA(40, "%20, %21", "%22", "%23, %24")
GG_WGMMA(48, "%24, %25", "%26", "%27, %28")
GG_WGMMA(56, "%28, %29", "%30", "%31, %32")
GG_WGMMA(64, "%32, %33", "%34", "%35, %36")
GG_WGMMA(72, "%36, %37", "%38", "%39, %40")
GG_WGMMA(80, "%40, %41", "%42", "%43, %44")
GG_WGMMA(88, "%44, %45", "%46", "%47, %48")
GG_WGMMA(96, "%48, %49", "%50", "%51, %52")
GG_WGMMA(104, "%52, %53", "%54", "%55, %56")
GG_WGMMA(112, "%56, %57", "%58", "%59, %60")
GG_WGMMA(120, "%60, %61", "%62", "%63, %64")
GG_WGMMA(128, "%64, %65", "%66", "%67, %68")
GG_WGMMA(136, "%68, %69", "%70", "%71, %72")
GG_WGMMA(144, "%72, %73", "%74", "%75, %76")
GG_WGMMA(152, "%76, %77", "%78", "%79, %80")
GG_WGMMA(160, "%80, %81", "%82", "%83, %84")
GG_WGMMA(168, "%84, %85", "%86", "%87, %88")
GG_WGMMA(176, "%88, %89", "%90", "%91, %92")
GG_WGMMA(184, "%92, %93", "%94", "%95, %96")
GG_WGMMA(192, "%96, %97", "%98", "%99, %100")
GG_WGMMA(200, "%100, %101", "%102", "%103, %104")
GG_WGMMA(208, "%104, %105", "%106", "%107, %108")
GG_WGMMA(216, "%108, %109", "%110", "%111, %112")
GG_WGMMA(224, "%112, %113", "%114", "%115, %116")
GG_WGMMA(232, "%116, %117", "%118", "%119, %120")
GG_WGMMA(240, "%120, %121", "%122", "%123, %124")
GG_WGMMA(248, "%124, %125", "%126", "%127, %128")
GG_WGMMA(256, "%128, %129", "%130", "%131, %132")
// clang-format on

} // namespace gg
