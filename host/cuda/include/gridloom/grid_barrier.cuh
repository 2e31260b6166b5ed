/* Barriers across all the blocks of a grid, after Xiao and Feng, "Inter-Block GPU Communication via
   Fast Barrier Synchronization" (IPDPS 2010), with the fences that make them correct.

     gridloom::TreeBarrier barrier;
     barrier.create(grid);
     kernel<<<grid, block>>>(barrier);  // in which every thread calls barrier.sync()
     barrier.destroy();

   All the grid's blocks must be resident at once. A barrier's state is in device memory and is as
   good as new after each round, so copies of it, later rounds and later grids need no reset. */

#pragma once

#include <cuda_runtime.h>

namespace gridloom {
namespace detail {

constexpr unsigned kLineWords = 32;
constexpr unsigned kPhase = 1u << 31;

inline __device__ unsigned grid_blocks() { return gridDim.x * gridDim.y * gridDim.z; }

inline __device__ unsigned block_rank() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

inline __device__ unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

inline __device__ unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

/* The arrivals of a round add up to kPhase, so the last one flips the counter's top bit. That goal
   cannot be missed, since the next flip needs every member again, and it survives overflow. */
inline __device__ unsigned arrive(unsigned* counter, unsigned member, unsigned members) {
  return atomicAdd(counter, member == 0 ? kPhase - (members - 1) : 1);
}

inline __device__ void await_flip(const volatile unsigned* counter, unsigned before) {
  while (!((*counter ^ before) & kPhase)) continue;
}

class BarrierMemory {
 public:
  cudaError_t destroy() {
    unsigned* words = words_;
    words_ = nullptr;
    blocks_ = 0;
    return cudaFree(words);
  }

 protected:
  /* 0 for a grid that is empty, or far too large for any GPU to hold. */
  static unsigned count(dim3 grid) {
    const double blocks = static_cast<double>(grid.x) * grid.y * grid.z;
    return blocks < kPhase ? static_cast<unsigned>(blocks) : 0;
  }

  cudaError_t allocate(dim3 grid, size_t words, cudaStream_t stream) {
    if (words_ || !count(grid)) return cudaErrorInvalidValue;
    const cudaError_t status = cudaMalloc(&words_, words * sizeof(unsigned));
    if (status != cudaSuccess) return status;
    blocks_ = count(grid);
    return cudaMemsetAsync(words_, 0, words * sizeof(unsigned), stream);
  }

  /* Traps if the barrier was not created, or was for fewer blocks. */
  __device__ unsigned checked_blocks() const {
    if (grid_blocks() > blocks_) __trap();
    return grid_blocks();
  }

  unsigned* words_ = nullptr;
  unsigned blocks_ = 0;
};

}  // namespace detail

/* Every block adds to one counter, and watches it. */
class SimpleBarrier : public detail::BarrierMemory {
 public:
  /* For grids of up to as many blocks. The memory is cleared in `stream`. */
  cudaError_t create(dim3 grid, cudaStream_t stream = 0) { return allocate(grid, 1, stream); }

  /* Returns once every thread of the grid has called it, with all their earlier writes visible. */
  __device__ void sync() const {
    const unsigned blocks = checked_blocks();
    __syncthreads();
    if (detail::thread_rank() == 0) {
      __threadfence();
      detail::await_flip(words_, detail::arrive(words_, detail::block_rank(), blocks));
      __threadfence();
    }
    __syncthreads();
  }
};

/* Groups of about the square root of the blocks each have a counter. A group's first block waits
   for it and adds to the root's, which every block watches. */
class TreeBarrier : public detail::BarrierMemory {
 public:
  cudaError_t create(dim3 grid, cudaStream_t stream = 0) {
    unsigned size = 1;
    while (size * size < count(grid)) ++size;
    const cudaError_t status = allocate(grid, (size + 1) * detail::kLineWords, stream);
    if (status == cudaSuccess) group_size_ = size;
    return status;
  }

  __device__ void sync() const {
    const unsigned blocks = checked_blocks();
    const unsigned group = detail::block_rank() / group_size_, first = group * group_size_;
    const unsigned member = detail::block_rank() - first;
    const unsigned members = min(group_size_, blocks - first);
    const unsigned groups = (blocks + group_size_ - 1) / group_size_;
    unsigned *root = words_, *counter = words_ + (group + 1) * detail::kLineWords;
    __syncthreads();
    if (detail::thread_rank() == 0) {
      const unsigned root_before = *static_cast<volatile unsigned*>(root);
      __threadfence();
      const unsigned before = detail::arrive(counter, member, members);
      if (member == 0) {
        detail::await_flip(counter, before);
        __threadfence();
        detail::arrive(root, group, groups);
      }
      detail::await_flip(root, root_before);
      __threadfence();
    }
    __syncthreads();
  }

 private:
  unsigned group_size_ = 1;
};

/* No atomics. Each block raises a flag of its own and watches it. The threads of block 0 wait for
   all the flags, and for each other, and then lower them. */
class LockFreeBarrier : public detail::BarrierMemory {
 public:
  cudaError_t create(dim3 grid, cudaStream_t stream = 0) {
    return allocate(grid, count(grid), stream);
  }

  __device__ void sync() const {
    const unsigned others = checked_blocks() - 1, thread = detail::thread_rank();
    volatile unsigned* flags = words_;
    if (detail::block_rank() == 0) {
      if (thread < others) {
#pragma unroll 1
        for (unsigned at = thread; at < others; at += detail::block_threads())
          while (!flags[at]) continue;
        __threadfence();
      }
      __syncthreads();
      if (thread < others) {
        __threadfence();
#pragma unroll 1
        for (unsigned at = thread; at < others; at += detail::block_threads()) flags[at] = 0;
      }
    } else {
      __syncthreads();
      if (thread == 0) {
        volatile unsigned* own = flags + (detail::block_rank() - 1);
        __threadfence();
        *own = 1;
        while (*own) continue;
        __threadfence();
      }
      __syncthreads();
    }
  }
};

}  // namespace gridloom
