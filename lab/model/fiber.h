// Stacks that take turns on one thread.
#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace model {

class Fiber {
public:
  // Stacks are kept by `slot` from one use to the next. `body` must end by calling leave().
  void start(size_t slot, void (*body)());
  void resume();
  void suspend();
  [[noreturn]] void leave();

#ifdef __x86_64__
  using Context = void *;
#else
  using Context = ucontext_t;
#endif

private:
  static void enter();

  Context context{};
  char *stack = nullptr;
  void (*run)() = nullptr;
};

} // namespace model
