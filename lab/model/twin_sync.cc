// Twins of the barriers.
#include "lab/model/cluster.h"

#include <algorithm>

using namespace model;

namespace {

void release_if_complete(Barrier &barrier, int live) {
  if (barrier.arrived && barrier.arrived == (barrier.expected ? barrier.expected : live)) {
    barrier.arrived = 0;
    barrier.generation++;
  }
}

void release_cluster_barrier() {
  int live = 0;
  for (const Block &block : cluster->blocks)
    live += block.live;
  release_if_complete(cluster->barrier, live);
}

void arrive(Block &block, Shared address, int bytes) {
  Mbarrier &barrier = mbarrier_at(block, address);
  if (barrier.pending == 0)
    fault("arrives at the mbarrier at %u, whose phase already has all its %d arrivals",
          address - SHARED_BASE, barrier.arrivals);
  barrier.bytes += bytes;
  barrier.pending--;
  end_phase_if_complete(barrier);
  preempt();
}

bool is_awaited(const Landing &load) {
  const u64 *phase = &load.block->mbarriers.at(load.barrier).phase;
  return std::any_of(load.block->threads.begin(), load.block->threads.end(),
                     [&](const Thread &thread) { return thread.wait.word == phase; });
}

} // namespace

void model::release_barriers(Block &block) {
  release_if_complete(block.barriers[0], block.live);
  release_cluster_barrier();
}

Block &model::peer(int rank) {
  if (rank < 0 || rank >= int(cluster->blocks.size()))
    fault("names block %d of a cluster of %zu", rank, cluster->blocks.size());
  if (!cluster->blocks[rank].live)
    fault("touches the shared memory of block %d of its cluster, which has exited", rank);
  return cluster->blocks[rank];
}

Mbarrier &model::mbarrier_at(Block &block, Shared address) {
  const auto found = block.mbarriers.find(address);
  if (found == block.mbarriers.end())
    fault("uses the mbarrier at %u of block %lld before it is initialised", address - SHARED_BASE,
          static_cast<long long>(block.index));
  return found->second;
}

void model::end_phase_if_complete(Mbarrier &barrier) {
  if (barrier.pending == 0 && barrier.bytes == 0) {
    barrier.pending = barrier.arrivals;
    barrier.phase++;
  }
}

bool model::land_one_load() {
  std::deque<Landing> &loads = cluster->loads;
  if (loads.empty())
    return false;
  // One that a thread waits for, so that all the others stay in flight.
  const unsigned order = cluster->rules->order;
  const size_t first = order > MODEL_BACKWARD ? cluster->random() % loads.size() : 0;
  size_t chosen = 0;
  for (size_t i = 0; i < loads.size(); i++) {
    chosen = order == MODEL_BACKWARD ? loads.size() - 1 - i : (first + i) % loads.size();
    if (is_awaited(loads[chosen]))
      break;
  }
  const Landing load = std::move(loads[chosen]);
  loads.erase(loads.begin() + ptrdiff_t(chosen));
  load.write();
  Mbarrier &barrier = load.block->mbarriers.at(load.barrier);
  barrier.bytes -= load.bytes;
  barrier.pending -= load.arrivals;
  end_phase_if_complete(barrier);
  return true;
}

void gg::twin::false_assumption(const char *condition) {
  fault("assumes %s, which is false", condition);
}

void gg::sync_warp() { collective("sync_warp", nullptr, nullptr); }
void gg::sync_block() { sync_threads(0, 0); }

void gg::sync_threads(int id, int threads) {
  if (id < 0 || id >= 16 || threads % 32)
    fault("barrier %d for %d threads is illegal", id, threads);
  Barrier &barrier = self->block->barriers[id];
  if (barrier.arrived && barrier.expected != threads)
    fault("expects %d threads at barrier %d, where others expect %d", threads, id,
          barrier.expected);
  const u64 generation = barrier.generation;
  barrier.expected = threads;
  barrier.arrived++;
  release_if_complete(barrier, self->block->live);
  block_on({&barrier.generation, generation, ~u64(0), "block barrier", id});
  preempt();
}

float gg::from_lane(float value, int lane) {
  struct Shuffle {
    float given, taken;
    int source;
  } mine{value, 0, lane};
  if (lane < 0 || lane >= 32)
    fault("shuffles from lane %d", lane);
  collective("shuffle", &mine, [](const Lanes &lanes) {
    for (void *operands : lanes) {
      auto &shuffle = *static_cast<Shuffle *>(operands);
      shuffle.taken = static_cast<Shuffle *>(lanes[shuffle.source])->given;
    }
  });
  return mine.taken;
}

gg::u32 gg::lanes_where(bool condition) {
  u32 bits = u32(condition) << self->index % 32;
  collective("ballot", &bits, [](const Lanes &lanes) {
    u32 all = 0;
    for (void *each : lanes)
      all |= *static_cast<u32 *>(each);
    for (void *each : lanes)
      *static_cast<u32 *>(each) = all;
  });
  return bits;
}

bool gg::elect_one() {
  collective("elect", nullptr, nullptr);
  return self->index % 32 == 13; // The hardware promises no particular lane.
}

int gg::cluster_rank() { return self->block->rank; }

int gg::cluster_index() { return int(self->block->index / cluster->launch->cluster); }

void gg::cluster_arrive() {
  if (self->at_cluster_barrier)
    fault("arrives at the cluster barrier twice without waiting");
  self->at_cluster_barrier = true;
  self->cluster_generation = cluster->barrier.generation;
  cluster->barrier.arrived++;
  release_cluster_barrier();
}

void gg::cluster_wait() {
  if (!self->at_cluster_barrier)
    fault("waits at the cluster barrier without arriving");
  block_on(
      {&cluster->barrier.generation, self->cluster_generation, ~u64(0), "the cluster barrier"});
  self->at_cluster_barrier = false;
  preempt();
}

void gg::wait_for_previous_kernel() { self->previous_kernel_ended = true; }

void gg::mbarrier_init(Shared barrier, int arrivals) {
  twin::shared(barrier, 8, 8);
  self->block->mbarriers[barrier] = {arrivals, arrivals};
}

void gg::mbarrier_arrive(Shared barrier) { arrive(*self->block, barrier, 0); }
void gg::mbarrier_arrive_at_peer(Shared barrier, int rank) { arrive(peer(rank), barrier, 0); }
void gg::mbarrier_arrive_expecting(Shared barrier, int bytes) {
  arrive(*self->block, barrier, bytes);
}

void gg::mbarrier_wait(Shared barrier, int parity) {
  block_on({&mbarrier_at(*self->block, barrier).phase, u64(parity), 1, "the mbarrier at",
            int(barrier - SHARED_BASE)});
}

void gg::twin::set_registers(int registers, bool grow) {
  collective("setmaxnreg", nullptr, nullptr);
  if (self->index % 32 == 0) {
    const int change = registers - self->warp->registers;
    if (registers % 8 || registers < 24 || registers > 256 || (grow ? change < 0 : change > 0))
      fault("cannot %s from %d registers to %d", grow ? "grow" : "shrink", self->warp->registers,
            registers);
    u64 &pool = self->block->free_registers;
    while (change > 0 && pool < u64(change))
      block_on({&pool, pool, ~u64(0), "setmaxnreg, for a register count of", registers});
    pool -= change;
    self->warp->registers = registers;
  }
  collective("setmaxnreg", nullptr, nullptr);
}
