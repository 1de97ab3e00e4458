// The state of the cluster that is running, for the twins to act on.
#pragma once

#include "lab/model/fiber.h"
#include "lab/model/model.h"

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <vector>

#include "lab/model/ptx.cuh"

namespace model {

using gg::Shared;
using gg::u16;
using gg::u32;
using gg::u64;

constexpr Shared SHARED_BASE = 1024; // Where the hardware puts dynamic shared memory.
constexpr int POISON = 0xFF;         // NaN in every floating-point type.

// A thread may run again once (*word ^ value) & mask is not 0.
struct Wait {
  const u64 *word = nullptr;
  u64 value = 0, mask = ~u64(0);
  const char *what = "";
  int which = -1;
};

// Asynchronous operations in commit groups. They finish only when a wait forces them to.
template <class Operation>
struct Groups {
  std::vector<Operation> open;
  std::vector<std::vector<Operation>> committed; // An empty deque allocates, for each thread.

  void commit() {
    committed.push_back(std::move(open));
    open.clear();
  }

  template <class Finish>
  void wait(int pending, Finish finish) {
    for (; committed.size() > size_t(pending); committed.erase(committed.begin()))
      for (const Operation &operation : committed.front())
        finish(operation);
  }

  bool busy() const {
    bool any = !open.empty();
    for (const auto &group : committed)
      any |= !group.empty();
    return any;
  }
};

struct Block;

struct AsyncCopy {
  void *to;
  const void *from;
  int bytes, size; // The rest of `size` is filled with zeros.
};

struct BoxCopy {
  gemmgen_map_request map;
  int column, row, batch;
  Block *block;
  Shared address;
  bool adds = false;
};

// Bytes on their way into a block's shared memory, which an mbarrier there counts.
struct Landing {
  Block *block;
  Shared barrier;
  int bytes, arrivals;
  std::function<void()> write;
};

using Lanes = std::array<void *, 32>;

struct Product {
  gg::Dtype a_type, b_type;
  gg::Major a_major, b_major;
  int n;
  u64 a, b;
  bool accumulate;
  std::array<float *, 32> registers;
  std::array<const u32 *, 32> held; // A, if it comes from registers. They too are read at the wait.
  bool multiplied = false;
};

// The true sums of a wgmma in flight, [16][n], while the registers hold poison.
struct HiddenSums {
  std::vector<float> values;
  int products = 0;
};

struct Warp {
  int arrived = 0, live = 32;
  u64 generation = 0;
  const char *instruction = nullptr;
  Lanes operands{};
  int registers = 0;
  Groups<Product> products;
  u64 commits = 0;
  std::map<float *, HiddenSums> hidden;
};

struct Thread {
  Fiber fiber;
  Block *block = nullptr;
  Warp *warp = nullptr;
  int index = 0;
  bool exited = false, previous_kernel_ended = false, at_cluster_barrier = false;
  u64 cluster_generation = 0;
  Wait wait;
  Groups<AsyncCopy> copies;
  Groups<BoxCopy> stores;
};

struct Barrier {
  int arrived = 0, expected = 0; // `expected` is 0 for "all that have not exited".
  u64 generation = 0;
};

struct Mbarrier {
  int arrivals, pending;
  int64_t bytes = 0;
  u64 phase = 0;
};

struct Block {
  int64_t index = 0;
  int rank = 0, live = 0;
  std::vector<gg::Chunk> shared;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::array<Barrier, 16> barriers;
  std::map<Shared, Mbarrier> mbarriers;
  u64 free_registers = 0;
};

struct Cluster {
  const gemmgen_launch_request *launch;
  const ModelRules *rules;
  std::vector<Block> blocks;
  Barrier barrier;
  std::deque<Landing> loads;
  std::minstd_rand random;
  bool preempted = false;
};

extern Cluster *cluster;
extern Thread *self; // Null while the scheduler itself acts.

// Ends the launch with this message. Only a thread may call it.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char *format, ...);

void block_on(const Wait &wait);

// Lets a warp with a better claim run first.
void preempt();

// Once the warp's 32 lanes have all called this, one of them runs `action` on all their operands.
void collective(const char *instruction, void *operands, void (*action)(const Lanes &lanes));

char *shared_of(Block &block, Shared address, int bytes, int alignment);
Block &peer(int rank);
Mbarrier &mbarrier_at(Block &block, Shared address);
void end_phase_if_complete(Mbarrier &barrier);
void release_barriers(Block &block);

// Lands one load, if any is in flight.
bool land_one_load();

// The swizzle of TMA and wgmma, which acts on the absolute address.
inline Shared swizzled(Shared address, int width) {
  return address ^ (address >> 3 & (width - 1) & 0x70);
}

} // namespace model
