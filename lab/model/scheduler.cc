// Runs clusters. A warp runs until it blocks, so a missing barrier shows as stale or poisoned data,
// and copies land only when no thread can go on without them.
#include "lab/model/cluster.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string>

gg::Index1 gg::threadIdx, gg::blockIdx, gg::blockDim, gg::gridDim;

namespace model {

Cluster *cluster;
Thread *self;

namespace {

std::array<char, 2048> failure;

bool can_run(const Thread &thread) {
  return !thread.exited &&
         (!thread.wait.word || ((*thread.wait.word ^ thread.wait.value) & thread.wait.mask));
}

void run_thread() {
  reinterpret_cast<void (*)(gemmgen_args)>(cluster->launch->function)(*cluster->launch->args);
  Block &block = *self->block;
  if (self->stores.busy())
    fault("exits while a TMA store may still read its shared memory");
  if (self->warp->products.busy())
    fault("exits with a wgmma in flight");
  self->exited = true;
  self->warp->live--;
  cluster->barrier.arrived -=
      self->at_cluster_barrier && self->cluster_generation == cluster->barrier.generation;
  if (--block.live == 0)
    for (const Landing &load : cluster->loads)
      if (load.block == &block)
        fault("its block exits while a load to it is in flight");
  release_barriers(block);
  self->fiber.leave();
}

void start_block(Block &block, int rank, int64_t index) {
  const gemmgen_launch_info &info = *cluster->launch->info;
  block.rank = rank;
  block.index = index;
  block.live = info.threads;
  block.shared.assign((info.shared_bytes + 15) / 16, gg::Chunk{{~0U, ~0U, ~0U, ~0U}});
  block.threads.resize(info.threads);
  block.warps.resize(info.threads / 32);
  for (int i = 0; i < info.threads; i++) {
    Thread &thread = block.threads[i];
    thread.block = &block;
    thread.warp = &block.warps[i / 32];
    thread.index = i;
    thread.previous_kernel_ended = !cluster->launch->overlap;
    thread.warp->registers = std::min(255, 65536 / info.threads / 8 * 8);
    thread.fiber.start(size_t(rank) * info.threads + i, run_thread);
  }
}

// Returns whether any lane ran.
bool run_warp(Block &block, int warp) {
  const unsigned order = cluster->rules->order;
  const int flip = order == MODEL_FORWARD    ? 0
                   : order == MODEL_BACKWARD ? 31
                                             : int(cluster->random() % 32);
  bool any = false;
  cluster->preempted = false;
  for (bool again = true; again && !cluster->preempted;) {
    again = false;
    for (int lane = 0; lane < 32 && !failure[0]; lane++) {
      Thread &thread = block.threads[warp * 32 + (lane ^ flip)];
      if (!can_run(thread))
        continue;
      self = &thread;
      thread.wait = {};
      gg::threadIdx.x = thread.index;
      gg::blockIdx.x = u32(block.index);
      thread.fiber.resume();
      any = again = true;
    }
  }
  self = nullptr;
  return any;
}

bool run_some_warp() {
  const unsigned order = cluster->rules->order;
  const int per_block = cluster->launch->info->threads / 32,
            count = per_block * int(cluster->blocks.size());
  const int first = order > MODEL_BACKWARD ? int(cluster->random() % count) : 0;
  for (int i = 0; i < count; i++) {
    const int warp = order == MODEL_BACKWARD ? count - 1 - i : (first + i) % count;
    Block &block = cluster->blocks[warp / per_block];
    if (block.warps[warp % per_block].live && run_warp(block, warp % per_block))
      return true;
  }
  return false;
}

std::string describe_wait(const Thread &thread) {
  const Wait &wait = thread.wait;
  std::string text = wait.what;
  if (wait.which >= 0)
    text += " " + std::to_string(wait.which);
  for (const auto &[address, barrier] : thread.block->mbarriers)
    if (wait.word == &barrier.phase)
      text += " for parity " + std::to_string(wait.value) + " (phase " +
              std::to_string(barrier.phase) + " lacks " + std::to_string(barrier.pending) +
              " arrivals and " + std::to_string(barrier.bytes) + " bytes)";
  return text;
}

void report_deadlock() {
  std::string text;
  for (const Block &block : cluster->blocks)
    for (size_t first = 0, last = 0; first < block.threads.size(); first = ++last) {
      if (block.threads[first].exited)
        continue;
      const std::string wait = describe_wait(block.threads[first]);
      while (last + 1 < block.threads.size() && !block.threads[last + 1].exited &&
             describe_wait(block.threads[last + 1]) == wait)
        last++;
      text += "\n    block " + std::to_string(block.index) + ", threads " + std::to_string(first) +
              " to " + std::to_string(last) + " wait at " + wait;
    }
  if (!text.empty())
    snprintf(failure.data(), failure.size(), "deadlock:%s", text.c_str());
}

void run_cluster(const gemmgen_launch_request &launch, const ModelRules &rules,
                 int64_t first_block) {
  Cluster state{&launch, &rules, std::vector<Block>(launch.cluster),
                {},      {},     std::minstd_rand(rules.order + first_block + 1)};
  cluster = &state;
  for (int rank = 0; rank < launch.cluster; rank++)
    start_block(state.blocks[rank], rank, first_block + rank);
  while (!failure[0] && (run_some_warp() || land_one_load())) {
  }
  if (!failure[0])
    report_deadlock();
  cluster = nullptr;
}

bool is_chosen(const gemmgen_launch_request &launch, const ModelRules &rules,
               int64_t cluster_index) {
  return !rules.block_count || launch.info->entry != rules.product->entry ||
         std::any_of(rules.blocks, rules.blocks + rules.block_count,
                     [&](int64_t block) { return block / launch.cluster == cluster_index; });
}

} // namespace

void fault(const char *format, ...) {
  const int used =
      snprintf(failure.data(), failure.size(),
               "block %lld, thread %d: ", static_cast<long long>(self->block->index), self->index);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure.data() + used, failure.size() - used, format, arguments);
  va_end(arguments);
  self->fiber.leave();
}

void block_on(const Wait &wait) {
  self->wait = wait;
  if (!can_run(*self))
    self->fiber.suspend();
  self->wait = {};
}

void preempt() {
  cluster->preempted = true;
  self->fiber.suspend();
}

void collective(const char *instruction, void *operands, void (*action)(const Lanes &lanes)) {
  Warp &warp = *self->warp;
  if (warp.arrived && warp.instruction != instruction && strcmp(warp.instruction, instruction) != 0)
    fault("is at %s while other lanes of its warp are at %s", instruction, warp.instruction);
  warp.instruction = instruction;
  warp.operands[self->index % 32] = operands;
  if (++warp.arrived < 32) {
    block_on({&warp.generation, warp.generation, ~u64(0), instruction});
    return;
  }
  if (action)
    action(warp.operands);
  warp.arrived = 0;
  warp.generation++;
}

} // namespace model

const char *model_launch(const gemmgen_launch_request *request, const ModelRules *rules) {
  const gemmgen_launch_info &info = *request->info;
  if (info.threads > 1024 || info.threads % 32 || request->cluster > 8 ||
      request->blocks % request->cluster || request->blocks > INT32_MAX)
    return "the launch's threads, cluster or grid are illegal";
  model::failure[0] = 0;
  gg::blockDim.x = info.threads;
  gg::gridDim.x = gg::u32(request->blocks);
  const int64_t clusters = request->blocks / request->cluster;
  for (int64_t i = 0; i < clusters && !model::failure[0]; i++) {
    const int64_t index = rules->order == MODEL_BACKWARD ? clusters - 1 - i : i;
    if (model::is_chosen(*request, *rules, index))
      model::run_cluster(*request, *rules, index * request->cluster);
  }
  return model::failure[0] ? model::failure.data() : nullptr;
}
