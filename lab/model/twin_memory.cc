// Twins of loads, stores and cp.async, with the checks of bounds and alignment.
#include "lab/model/cluster.h"

#include <cstring>

using namespace model;

namespace {

bool contains(const ModelRegion &region, const char *address, int bytes) {
  int64_t offset =
      int64_t(reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(region.base));
  if (offset < 0 || offset >= (region.batches - 1) * region.batch_pitch +
                                  (region.rows - 1) * region.row_pitch + region.row_bytes)
    return false;
  if (region.batch_pitch)
    offset %= region.batch_pitch;
  if (!region.row_pitch)
    return offset + bytes <= region.row_bytes;
  if (region.row_pitch == region.row_bytes) // With no padding, an access may span rows.
    return offset + bytes <= region.rows * region.row_bytes;
  return offset / region.row_pitch < region.rows &&
         offset % region.row_pitch + bytes <= region.row_bytes;
}

void start_copy(Shared to, const void *from, int bytes, int size) {
  if (bytes < 0 || bytes > size)
    fault("cp.async of %d bytes is illegal", bytes);
  void *target = memset(gg::twin::shared(to, size, size), POISON, size);
  self->copies.open.push_back(
      {target, bytes ? gg::twin::global(from, bytes, size, false) : target, bytes, size});
}

void finish_copy(const AsyncCopy &copy) {
  memset(copy.to, 0, copy.size);
  memmove(copy.to, copy.from, copy.bytes);
}

} // namespace

char *model::shared_of(Block &block, Shared address, int bytes, int alignment) {
  const int64_t offset = int64_t(address) - SHARED_BASE;
  if (offset < 0 || offset + bytes > cluster->launch->info->shared_bytes)
    fault("touches %d bytes at %lld, outside its %d bytes of shared memory", bytes,
          static_cast<long long>(offset), cluster->launch->info->shared_bytes);
  if (address & (alignment - 1))
    fault("shared address %lld is not aligned to %d bytes", static_cast<long long>(offset),
          alignment);
  return reinterpret_cast<char *>(block.shared.data()) + offset;
}

gg::Shared gg::shared_base() { return SHARED_BASE; }

void *gg::twin::shared(Shared address, int bytes, int alignment) {
  return shared_of(*self->block, address, bytes, alignment);
}

void *gg::twin::global(const void *address, int bytes, int alignment, bool write) {
  if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
    fault("global address %p is not aligned to %d bytes", address, alignment);
  const ModelRules &rules = *cluster->rules;
  for (int i = 0; i < rules.region_count; i++) {
    const ModelRegion &region = rules.regions[i];
    if ((write && !region.writable) || !contains(region, static_cast<const char *>(address), bytes))
      continue;
    if (!self->previous_kernel_ended && !region.constant)
      fault("touches %s before waiting for the previous kernel", region.name);
    return const_cast<void *>(address);
  }
  const ModelRegion *nearest = nullptr;
  for (int i = 0; i < rules.region_count; i++)
    if (rules.regions[i].base <= address && (!nearest || rules.regions[i].base > nearest->base))
      nearest = &rules.regions[i];
  fault("%s %d bytes out of bounds, %td bytes after the start of %s", write ? "writes" : "reads",
        bytes, nearest ? static_cast<const char *>(address) - nearest->base : 0,
        nearest ? nearest->name : "no operand");
}

gg::Vector<float, 4> gg::load_from_peer(Shared address, int rank) {
  Vector<float, 4> value;
  memcpy(&value, shared_of(peer(rank), address, 16, 16), sizeof value);
  return value;
}

void gg::store_to_peer(Shared address, Vector<float, 4> value, Shared barrier, int rank) {
  Block &block = peer(rank);
  void *target = memset(shared_of(block, address, 16, 16), POISON, 16);
  mbarrier_at(block, barrier);
  std::deque<Landing> &loads = cluster->loads;
  // One landing for each run of stores to a block, or finding the next would take most of a test.
  if (loads.empty() || loads.back().block != &block || loads.back().barrier != barrier ||
      loads.back().bytes >= 4096)
    loads.push_back({&block, barrier, 0, 0, [] {}});
  loads.back().bytes += 16;
  loads.back().write = [earlier = std::move(loads.back().write), target, value] {
    earlier();
    memcpy(target, &value, sizeof value);
  };
}

void gg::copy_async(Shared to, const void *from, int bytes, CachePolicy) {
  start_copy(to, from, bytes, 16);
}

void gg::copy_word_async(Shared to, const void *from, int bytes) { start_copy(to, from, bytes, 4); }

void gg::copy_async_commit() { self->copies.commit(); }

void gg::twin::copy_async_wait(int pending) { self->copies.wait(pending, finish_copy); }

void gg::copy_async_arrive(Shared barrier) {
  mbarrier_at(*self->block, barrier);
  cluster->loads.push_back({self->block, barrier, 0, 1, [copies = std::move(self->copies.open)] {
                              for (const AsyncCopy &copy : copies)
                                finish_copy(copy);
                            }});
  self->copies.open.clear();
}
