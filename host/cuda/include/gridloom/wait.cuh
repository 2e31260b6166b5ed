/* Waiting for child grids in device code, which CUDA 12 took away with cudaDeviceSynchronize. */

#pragma once

#ifdef __GRIDLOOM__

/* The interpreter and the compiler know this function by its name, and do not run its body. The
   body tells nvcc that memory changes here. */
extern "C" inline __device__ __noinline__ void __gridloom_wait_for_children() {
  asm volatile("membar.gl;" ::: "memory");
}

#endif

namespace gridloom {

#ifdef __GRIDLOOM__

/* Returns when every grid that a thread of this block has launched so far is complete, but for
   tail launches. The calling thread then sees what they wrote. It is no barrier: other threads
   need a __syncthreads() after it. The block keeps its place on its SM meanwhile. */
inline __device__ void wait_for_children() { __gridloom_wait_for_children(); }

#else

namespace detail {

template <class Flag>
__global__ void raise_flag(Flag* flag) {
  *flag = 1;
}

inline __device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace detail

/* A real GPU has no such wait. This launches one more thread behind the children in the default
   stream, and spins until it has run. Children in other streams are NOT waited for. CUDA does not
   promise to run a child beside its parent, so after ten seconds the kernel traps. */
inline __device__ void wait_for_children() {
  volatile int* done = static_cast<int*>(malloc(sizeof(int)));
  if (!done) __trap();
  *done = 0;
  detail::raise_flag<<<1, 1>>>(done);
  for (const unsigned long long start = detail::nanoseconds(); !*done;)
    if (detail::nanoseconds() - start > 10000000000ull) __trap();
  __threadfence();
  free(const_cast<int*>(done));
}

#endif

}  // namespace gridloom
