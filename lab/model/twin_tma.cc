// Twins of TMA, with the limits of cuTensorMapEncodeTiled and the hardware's clipping.
#include "lab/model/cluster.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace model;

namespace {

int box_row_bytes(const gemmgen_map_request &map) { return map.box.columns * map.element_bytes; }
int box_bytes(const gemmgen_map_request &map) { return box_row_bytes(map) * map.box.rows; }

BoxCopy describe(const gemmgen_tensor_map &encoded, int column, int row, int batch, Block &block,
                 Shared address) {
  BoxCopy copy{{}, column, row, batch, &block, address};
  memcpy(&copy.map, &encoded, sizeof copy.map);
  if (!copy.map.data)
    fault("uses a tensor map that was never made");
  if (column * copy.map.element_bytes % 16)
    fault("starts a TMA box at column %d, which is not on a 16-byte boundary", column);
  shared_of(block, address, box_bytes(copy.map), std::max(128, 8 * copy.map.box.swizzle_bytes));
  return copy;
}

// Calls visit(shared, global, bytes inside the tensor) for each 16-byte chunk of the box.
template <class Visit>
void for_each_chunk(const BoxCopy &copy, Visit visit) {
  const gemmgen_map_request &map = copy.map;
  char *shared = reinterpret_cast<char *>(copy.block->shared.data());
  for (int r = 0; r < map.box.rows; r++) {
    const int64_t row = int64_t(copy.row) + r;
    const bool row_inside = row >= 0 && row < map.rows && copy.batch >= 0 && copy.batch < map.batch;
    for (int byte = 0; byte < box_row_bytes(map); byte += 16) {
      const int64_t start = int64_t(copy.column) * map.element_bytes + byte;
      const int inside =
          row_inside && start >= 0
              ? int(std::clamp<int64_t>(map.columns * map.element_bytes - start, 0, 16))
              : 0;
      char *global = static_cast<char *>(const_cast<void *>(map.data)) +
                     (inside ? copy.batch * map.batch_bytes + row * map.row_bytes + start : 0);
      visit(shared +
                (swizzled(copy.address + r * box_row_bytes(map) + byte, map.box.swizzle_bytes) -
                 SHARED_BASE),
            global, inside);
    }
  }
}

void land(const BoxCopy &load) {
  for_each_chunk(load, [&](char *shared, const char *global, int inside) {
    std::array<u32, 4> words{};
    memcpy(words.data(), global, inside);
    if (load.map.rounds_to_tf32)
      std::transform(words.begin(), words.end(), words.begin(), gg::round_to_tf32);
    memcpy(shared, words.data(), sizeof words);
  });
}

} // namespace

const char *model_encode_map(const gemmgen_map_request *request, gemmgen_tensor_map *map) {
  static_assert(sizeof *request <= sizeof *map);
  const gemmgen_box box = request->box;
  const int row_bytes = box_row_bytes(*request);
  if ((reinterpret_cast<uintptr_t>(request->data) | request->row_bytes | request->batch_bytes |
       row_bytes) %
      16)
    return "its base, strides and box rows must be multiples of 16 bytes";
  if (std::min({request->columns, request->rows, request->batch}) < 1 ||
      std::max({request->columns, request->rows, request->batch}) > int64_t(1) << 32 ||
      std::max(request->row_bytes, request->batch_bytes) >= int64_t(1) << 40)
    return "its sizes or strides are out of range";
  if (std::min(box.columns, box.rows) < 1 || std::max(box.columns, box.rows) > 256 ||
      (box.swizzle_bytes > 16 && row_bytes != box.swizzle_bytes))
    return "its box is larger than 256, or not as wide as its swizzle";
  memcpy(map, request, sizeof *request);
  return nullptr;
}

void gg::tma_multicast(Shared to, const gemmgen_tensor_map &map, int column, int row, int batch,
                       Shared barrier, CachePolicy, u16 ranks) {
  for (int rank = 0; ranks >> rank; rank++) {
    if (!(ranks >> rank & 1))
      continue;
    const BoxCopy load = describe(map, column, row, batch, peer(rank), to);
    mbarrier_at(*load.block, barrier);
    for_each_chunk(load, [](char *shared, const char *global, int inside) {
      memset(shared, POISON, 16);
      if (inside)
        twin::global(global, inside, 16, false);
    });
    cluster->loads.push_back({load.block, barrier, box_bytes(load.map), 0, [load] { land(load); }});
  }
}

void gg::tma_load(Shared to, const gemmgen_tensor_map &map, int column, int row, int batch,
                  Shared barrier, CachePolicy policy) {
  tma_multicast(to, map, column, row, batch, barrier, policy, u16(1 << self->block->rank));
}

void gg::tma_load_bytes(Shared to, const void *from, int bytes, Shared barrier) {
  if (bytes <= 0 || bytes % 16)
    fault("has TMA load %d bytes, which is no multiple of 16", bytes);
  char *shared = shared_of(*self->block, to, bytes, 16);
  mbarrier_at(*self->block, barrier);
  twin::global(from, bytes, 16, false);
  memset(shared, POISON, bytes);
  cluster->loads.push_back({self->block, barrier, bytes, 0, [=] { memcpy(shared, from, bytes); }});
}

void gg::tma_store(const gemmgen_tensor_map &map, int column, int row, int batch, Shared from) {
  if (column < 0 || row < 0 || batch < 0)
    fault("starts a TMA store at a negative coordinate");
  self->stores.open.push_back(describe(map, column, row, batch, *self->block, from));
}

void gg::tma_add(const gemmgen_tensor_map &map, int column, int row, int batch, Shared from) {
  tma_store(map, column, row, batch, from);
  self->stores.open.back().adds = true;
}

void gg::tma_store_commit() { self->stores.commit(); }

void gg::twin::tma_store_wait(int pending) {
  self->stores.wait(pending, [](const BoxCopy &store) {
    for_each_chunk(store, [&](const char *shared, char *global, int inside) {
      if (!inside)
        return;
      // As on an H100, a chunk that is partly inside is written whole.
      void *target = twin::global(global, 16, 16, true);
      std::array<float, 4> old{}, values{};
      memcpy(old.data(), target, 16);
      memcpy(values.data(), shared, 16);
      for (int i = 0; i < 4 && store.adds; i++)
        values[i] += old[i];
      memcpy(target, values.data(), 16);
    });
  });
}
