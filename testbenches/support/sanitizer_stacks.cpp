// SystemC 2.3.4 tells AddressSanitizer that the main stack is empty when it switches back to it.
// Exceptions then leave that stack poisoned, which gives false reports. This supplies its bounds.
#ifdef __SANITIZE_ADDRESS__
#include <dlfcn.h>
#include <pthread.h>

extern "C" void __sanitizer_start_switch_fiber(void** fake_stack, void* bottom, size_t size) {
  static const auto start_switch = reinterpret_cast<decltype(&__sanitizer_start_switch_fiber)>(
      dlsym(RTLD_NEXT, "__sanitizer_start_switch_fiber"));
  thread_local void* thread_stack = nullptr;
  thread_local size_t thread_stack_size = 0;
  if (pthread_attr_t attributes;
      thread_stack == nullptr && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &thread_stack, &thread_stack_size);
    pthread_attr_destroy(&attributes);
  }
  start_switch(fake_stack, size != 0 ? bottom : thread_stack, size != 0 ? size : thread_stack_size);
}
#endif
