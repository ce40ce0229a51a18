// Cooperative groups: the grid, the block, and tiles of up to 32 threads.
#ifndef OPWRIGHT_EMULATION_COOPERATIVE_GROUPS_H_
#define OPWRIGHT_EMULATION_COOPERATIVE_GROUPS_H_

#include "emulation/lanes.h"

#define OW_CALLER const char *file = __builtin_FILE(), int line = __builtin_LINE()

namespace cooperative_groups {

// The block, or a tile of it.
class thread_group {
 public:
  explicit thread_group(unsigned tile_size) : tile_size_(tile_size) {}
  unsigned size() const { return tile_size_ ? tile_size_ : blockDim.x * blockDim.y * blockDim.z; }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const { return ow::emulation::thread_rank() % size(); }
  void sync(OW_CALLER) const {
    if (tile_size_) __syncwarp(ow::emulation::Lanes{int(tile_size_)}.mask());
    else ow::emulation::barrier(false, file, line);
  }

 private:
  unsigned tile_size_;
};

struct thread_block : thread_group {
  thread_block() : thread_group(0) {}
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_group {
  static_assert(Size <= 32, "the emulator lacks tiles of more than a warp. Use cub::BlockReduce.");
  static_assert(Size && !(Size & (Size - 1)), "a tile's size must be a power of two");

 public:
  static constexpr ow::emulation::Lanes lanes = {Size};

  explicit thread_block_tile(const thread_group &parent) : thread_group(Size), parent_(parent) {}
  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  unsigned meta_group_rank() const { return parent_.thread_rank() / Size; }
  unsigned meta_group_size() const { return (parent_.size() + Size - 1) / Size; }

  auto shfl(auto value, int rank) const { return lanes.from(value, rank & (Size - 1)); }
  auto shfl_up(auto value, int delta) const { return lanes.from(value, lanes.rank() - delta); }
  auto shfl_down(auto value, int delta) const { return lanes.from(value, lanes.rank() + delta); }
  auto shfl_xor(auto value, int flipped) const { return lanes.from(value, lanes.rank() ^ flipped); }
  unsigned ballot(int vote) const { return __ballot_sync(lanes.mask(), vote) >> lanes.first(); }
  int any(int vote) const { return ballot(vote) != 0; }
  int all(int vote) const { return ballot(!vote) == 0; }
  unsigned match_any(auto value) const {
    return __match_any_sync(lanes.mask(), value) >> lanes.first();
  }

 private:
  thread_group parent_;
};

struct grid_group {
  static size_t num_blocks() { return size_t(gridDim.x) * gridDim.y * gridDim.z; }
  static size_t block_rank() {
    return (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static size_t size() { return num_blocks() * thread_block().size(); }
  static size_t num_threads() { return size(); }
  static size_t thread_rank() {
    return block_rank() * thread_block().size() + thread_block().thread_rank();
  }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  void sync(OW_CALLER) const { ow::emulation::synchronise_grid(file, line); }
};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }

template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_group &parent) {
  return thread_block_tile<Size>(parent);
}
inline thread_group tiled_partition(const thread_group &, unsigned size) {
  assert(size && size <= 32 && !(size & (size - 1)));
  return thread_group(size);
}

template <class Group>
void sync(const Group &group, OW_CALLER) {
  group.sync(file, line);
}

#define OW_OPERATION(name, result)                  \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
OW_OPERATION(plus, a + b)
OW_OPERATION(less, b < a ? b : a)
OW_OPERATION(greater, a < b ? b : a)
OW_OPERATION(bit_and, (a & b))
OW_OPERATION(bit_or, a | b)
OW_OPERATION(bit_xor, a ^ b)
#undef OW_OPERATION

template <unsigned Size, class T, class Op>
T reduce(const thread_block_tile<Size> &tile, T value, Op op) {
  return tile.shfl(tile.lanes.reduce(value, op, Size), 0);
}

template <unsigned Size, class T, class Op = plus<T>>
T inclusive_scan(const thread_block_tile<Size> &tile, T value, Op op = {}) {
  return tile.lanes.scan(value, op);
}

template <unsigned Size, class T, class Op = plus<T>>
T exclusive_scan(const thread_block_tile<Size> &tile, T value, Op op = {}) {
  const T before = tile.shfl_up(inclusive_scan(tile, value, op), 1);
  return tile.thread_rank() ? before : T{};
}

}  // namespace cooperative_groups

#undef OW_CALLER

#endif
