#include "gen/plan/stored_ring.h"

static SharedTile swizzled_tile(const Spec *spec, int side, int swizzle) {
  const int *block = spec->settings[KEY_BLOCK].v;
  const Operand operand = usual_operand(spec, side);
  return shared_tile(operand.k_major ? block[side] : block[2],
                     bytes_along_k(spec, side, operand.k_major ? block[2] : block[side]), swizzle);
}

SharedTile stored_tile(const Spec *spec, int side) {
  return swizzled_tile(spec, side, setting(spec, KEY_SWIZZLE));
}

int widest_stored_swizzle(const Spec *spec) {
  for (int side = 0; side < 2; side++)
    if (!swizzle_fits(swizzled_tile(spec, side, SWIZZLE_NONE).row_bytes, SWIZZLE_XOR128))
      return SWIZZLE_PAD;
  return SWIZZLE_XOR128;
}

void check_stored_tiles(Plan *plan) {
  const int swizzle = setting(&plan->spec, KEY_SWIZZLE);
  for (int side = 0; side < 2; side++) {
    const int row_bytes = stored_tile(&plan->spec, side).row_bytes;
    rule(plan, swizzle_fits(row_bytes, swizzle), KEY_SWIZZLE,
         "a %d-byte swizzle does not divide %c's shared row of %d bytes", swizzle_bytes(swizzle),
         "AB"[side], row_bytes);
  }
}

int plan_stored_ring(Plan *plan) {
  const gemmgen_descriptor *kernel = &plan->descriptor;
  const int stage_bytes = tile_bytes(stored_tile(&plan->spec, 0)) +
                          tile_bytes(stored_tile(&plan->spec, 1)) + spans_bytes(&plan->spec);
  add_region(plan, (int)gemmgen_min((int64_t)kernel->stages * stage_bytes, 1 << 30), 16,
             "the ring: %d stages, each A (%d x %d) then B (%d x %d)", kernel->stages,
             kernel->block_m, kernel->block_k, kernel->block_n, kernel->block_k);
  return stage_bytes;
}
