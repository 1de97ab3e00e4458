#include "lab/model/fiber.h"

#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#define WITH_ASAN(call) call
#else
#define WITH_ASAN(call)
#endif

#ifdef __x86_64__
// swapcontext makes a system call for the signal mask, which would be most of the model's time.
extern "C" void model_switch_stacks(void **save, void **load);
asm(".text\n"
    ".type model_switch_stacks, @function\n"
    "model_switch_stacks:\n"
    "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "  mov %rsp, (%rdi)\n"
    "  mov (%rsi), %rsp\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "  pop %rax; jmp *%rax\n");
#else
#define model_switch_stacks swapcontext
#endif

namespace model {
namespace {

constexpr size_t GUARD_BYTES = 64 << 10, STACK_BYTES = 256 << 10;

Fiber::Context scheduler;
Fiber *running;
WITH_ASAN(const void *scheduler_stack; size_t scheduler_stack_bytes;)

char *stack_for(size_t slot) {
  static std::vector<char *> stacks;
  while (stacks.size() <= slot) {
    void *memory = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) { // NOLINT(performance-no-int-to-ptr)
      perror("error: no memory for the model's stacks");
      exit(1);
    }
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    stacks.push_back(static_cast<char *>(memory) + GUARD_BYTES);
  }
  return stacks[slot];
}

} // namespace

void Fiber::enter() {
  WITH_ASAN(__sanitizer_finish_switch_fiber(nullptr, &scheduler_stack, &scheduler_stack_bytes));
  running->run();
}

void Fiber::start(size_t slot, void (*body)()) {
  stack = stack_for(slot);
  run = body;
  // The slot's last user may have been abandoned in mid-call.
  WITH_ASAN(ASAN_UNPOISON_MEMORY_REGION(stack, STACK_BYTES));
#ifdef __x86_64__
  // Staggered, so that the tops of the stacks do not all fall in the same cache sets.
  void **top = reinterpret_cast<void **>(stack + STACK_BYTES - slot % 128 * 448);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void *>(enter);
  context = top - 8;
#else
  getcontext(&context);
  context.uc_stack = {stack, 0, STACK_BYTES};
  makecontext(&context, enter, 0);
#endif
}

void Fiber::resume() {
  running = this;
  WITH_ASAN(void *saved = nullptr; __sanitizer_start_switch_fiber(&saved, stack, STACK_BYTES));
  model_switch_stacks(&scheduler, &context);
  WITH_ASAN(__sanitizer_finish_switch_fiber(saved, nullptr, nullptr));
}

void Fiber::suspend() {
  WITH_ASAN(void *saved = nullptr;
            __sanitizer_start_switch_fiber(&saved, scheduler_stack, scheduler_stack_bytes));
  model_switch_stacks(&context, &scheduler);
  WITH_ASAN(__sanitizer_finish_switch_fiber(saved, nullptr, nullptr));
}

void Fiber::leave() {
  WITH_ASAN(__sanitizer_start_switch_fiber(nullptr, scheduler_stack, scheduler_stack_bytes));
  model_switch_stacks(&context, &scheduler);
  __builtin_unreachable();
}

} // namespace model
