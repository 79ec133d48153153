// new and delete where there is no C++ library. Without exceptions, running out of memory can only stop the program.

using size_t = decltype(sizeof 0);

extern "C" void* malloc(size_t);
extern "C" void free(void*);

[[gnu::weak]] void* operator new(size_t size) {
  void* memory = malloc(size == 0 ? 1 : size);
  if (memory == nullptr) __builtin_trap();
  return memory;
}

[[gnu::weak]] void* operator new[](size_t size) { return operator new(size); }
[[gnu::weak]] void operator delete(void* memory) noexcept { free(memory); }
[[gnu::weak]] void operator delete[](void* memory) noexcept { operator delete(memory); }
[[gnu::weak]] void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
[[gnu::weak]] void operator delete[](void* memory, size_t) noexcept { operator delete[](memory); }
