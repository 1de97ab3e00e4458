// A patch's share of the sums over D's rows or columns. A later launch adds up the rows of
// `partials`. A GROUP of more than 1 is for the patches of wgmma, and takes the whole warp.
#pragma once

#include "gemmgen/patch.cuh"

namespace gg {

// Over the lanes whose numbers differ only in the bits from FIRST_BIT to LAST_BIT.
template <int FIRST_BIT, int LAST_BIT>
GG_DEVICE float add_across_lanes(float sum) {
#pragma unroll
  for (int bit = FIRST_BIT; bit <= LAST_BIT; bit *= 2)
    sum = add(sum, from_lane(sum, int(threadIdx.x % 32) ^ bit));
  return sum;
}

template <class Patch>
GG_DEVICE float inside_or_zero(const Patch &x, int i) {
  return x.is_inside(i) ? x.value[i] : 0.0F;
}

// `partials` is [M / GROUP, N].
template <int GROUP, class Patch>
GG_DEVICE void put_column_sums(const Patch &x, const gemmgen_operand &partials) {
  if constexpr (GROUP == 1) {
    x.store(partials, F32);
  } else {
#pragma unroll
    for (int pair = 0; pair < Patch::SIZE / 2; ++pair) {
      const int i = pair / 2 * 4 + pair % 2;
      const float sum =
          add_across_lanes<4, 16>(add(inside_or_zero(x, i), inside_or_zero(x, i + 2)));
      if (threadIdx.x % 32 < 4 && x.is_inside(i))
        store_global(
            element_address(partials, 4, x.batch, x.row / GROUP, x.column + Patch::column_of(i)),
            sum);
    }
  }
}

// `partials` is [N / GROUP, M].
template <int GROUP, class Patch>
GG_DEVICE void put_row_sums(const Patch &x, const gemmgen_operand &partials) {
  const auto put = [&](int i, float sum) {
    if (x.is_inside(i))
      store_global(element_address(partials, 4, x.batch, (x.column + Patch::column_of(i)) / GROUP,
                                   x.row + Patch::row_of(i)),
                   sum);
  };
  if constexpr (GROUP == 1) {
#pragma unroll
    for (int i = 0; i < Patch::SIZE; ++i)
      put(i, x.value[i]);
  } else {
#pragma unroll
    for (int first = 0; first < 4; first += 2) {
      float sum = 0;
#pragma unroll
      for (int i = first; i < Patch::SIZE; i += 4)
        sum = add(sum, add(inside_or_zero(x, i), inside_or_zero(x, i + 1)));
      sum = add_across_lanes<1, 2>(sum);
      if (threadIdx.x % 4 == 0)
        put(first, sum);
    }
  }
}

} // namespace gg
