// What C++ with static destructors or abstract classes needs where there is no C++ library.

__attribute__((weak)) void* __dso_handle;

__attribute__((weak)) void __cxa_pure_virtual(void) { __builtin_trap(); }
