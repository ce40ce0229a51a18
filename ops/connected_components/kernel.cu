// Union-find on runs of non-zero pixels, as in kernel.c, but a run ends with its word of 32 bits.
//
//   Pack    a warp makes a word, and each of its runs a root
//   Join    a thread joins the runs of a word to those on the left and above
//   Rank    a block ranks the roots of a chunk of words, and points the other runs at theirs
//   Offset  a block adds up the roots before each chunk of an image
//   Label   a thread finds the label of a pixel
#include "ops/histogram/parts.cuh"

// Runs do not start at neighbouring bits, so a word has a slot for each pair.
constexpr int WORD = ow::WARP, SLOTS = WORD / 2, CHUNK = 256;

OW_DEVICE unsigned run_starts(unsigned bits) { return bits & ~(bits << 1); }

// The runs of one image. A root's parent is negative, and in the end the complement of its rank.
struct Forest {
  unsigned *bits;
  int *parents, *offsets;

  // The last run that starts at `bit` or before.
  OW_DEVICE int run_at(int word, int bit) const {
    return word * SLOTS + (WORD - 1 - __clz(run_starts(bits[word]) & ((2u << bit) - 1))) / 2;
  }

  // Other threads change parents meanwhile, but only to earlier runs of the same component.
  OW_DEVICE int root_of(int run) const {
    const volatile int *current = parents;
    for (int parent = current[run]; parent >= 0;) {
      const int next = current[parent];
      if (next >= 0) atomicMin(&parents[run], next);
      run = parent, parent = next;
    }
    return run;
  }

  OW_DEVICE void join(int a, int b) const {
    do a = root_of(a), b = root_of(b);
    while (a != b && atomicCAS(&parents[max(a, b)], -1, min(a, b)) != -1);
  }
};

struct Forests {
  Forest first;
  int64_t count;
  int across, words, chunks;  // the words of a row and of an image, and its chunks

  OW_DEVICE Forest operator[](int64_t image) const {
    return {first.bits + image * words, first.parents + image * words * SLOTS,
            first.offsets + image * chunks};
  }
};

struct Pack {
  ow::Images<const uint8_t> x;
  Forests all;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, all.count * all.words * WORD) {
      int64_t image = index / WORD;
      const int word = ow::take_digit(image, all.words), bit = ow::lane_in_warp();
      const ow::Pixel pixel = {image, word / all.across, word % all.across * WORD + bit};
      const unsigned bits = __ballot_sync(0xffffffff, pixel.x < x.width && x(pixel, 0));
      if (bit == 0) all[image].bits[word] = bits;
      if (bit < SLOTS) all[image].parents[word * SLOTS + bit] = -1;
    }
  }
};

struct Join {
  static constexpr int BLOCKS = 4;
  Forests all;
  bool diagonals;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, all.count * all.words) {
      int64_t image = index;
      const int word = ow::take_digit(image, all.words), above = word - all.across;
      const Forest forest = all[image];
      const auto join_ends = [&](int left, int right) {
        if (word % all.across && forest.bits[left] >> (WORD - 1) & forest.bits[right])
          forest.join(forest.run_at(left, WORD - 1), forest.run_at(right, 0));
      };
      join_ends(word - 1, word);
      if (above < 0) continue;
      if (diagonals) join_ends(above - 1, word), join_ends(word - 1, above);
      const unsigned a = forest.bits[above], b = forest.bits[word];
      unsigned contacts =
          (run_starts(a) & (b | b << diagonals)) | (run_starts(b) & (a | a << diagonals));
      for (; contacts; contacts &= contacts - 1) {
        const int bit = __ffs(contacts) - 1;
        forest.join(forest.run_at(above, bit), forest.run_at(word, bit));
      }
    }
  }
};

struct Rank {
  Forests all;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(index, block, all.count * all.chunks) {
      int64_t image = index;
      const int chunk = ow::take_digit(image, all.chunks), word = chunk * CHUNK + threadIdx.x;
      const Forest forest = all[image];
      unsigned roots = 0, starts = word < all.words ? run_starts(forest.bits[word]) : 0;
      for (; starts; starts &= starts - 1) {
        const int slot = (__ffs(starts) - 1) / 2, run = word * SLOTS + slot;
        const int root = forest.root_of(run);
        if (root == run) roots |= 1 << slot;
        else atomicMin(&forest.parents[run], root);
      }
      const RunningSum sum = running_sum(__popc(roots));
      for (int rank = sum.before; roots; roots &= roots - 1)
        atomicExch(&forest.parents[word * SLOTS + __ffs(roots) - 1], ~rank++);
      if (threadIdx.x == 0) forest.offsets[chunk] = sum.total;
    }
  }
};

struct Offset {
  Forests all;
  ow::Tables<int32_t> count;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(image, block, all.count) {
      int *offsets = all[image].offsets, next = 1;
      for (int first = 0; first < all.chunks; first += blockDim.x) {
        const int chunk = first + threadIdx.x;
        const RunningSum sum = running_sum(chunk < all.chunks ? offsets[chunk] : 0);
        if (chunk < all.chunks) offsets[chunk] = next + sum.before;
        next += sum.total;
      }
      if (threadIdx.x == 0) count(image) = next;
    }
  }
};

struct Label {
  Forests all;
  ow::Images<int32_t> labels;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, labels.pixels()) {
      const ow::Pixel pixel = labels.pixel(index);
      const Forest forest = all[pixel.n];
      const int word = pixel.y * all.across + pixel.x / WORD, bit = pixel.x % WORD;
      int label = 0;
      if (forest.bits[word] >> bit & 1) {
        const int run = forest.run_at(word, bit), parent = forest.parents[run];
        const int root = parent < 0 ? run : parent;
        label = forest.offsets[root / (SLOTS * CHUNK)] + ~forest.parents[root];
      }
      labels(pixel, 0) = label;
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t connectivity,
             ow::Images<int32_t> labels, ow::Tables<int32_t> count) {
  const int across = ow_ceil_div(x.width, WORD), words = x.height * across;
  const int chunks = ow_ceil_div(words, CHUNK);
  const Forest first = {passes.scratch<unsigned>(x.count * words),
                        passes.scratch<int>(x.count * words * SLOTS),
                        passes.scratch<int>(x.count * chunks)};
  const Forests all = {first, x.count, across, words, chunks};
  passes.run(Pack{x, all}, x.count * words * WORD);
  passes.run(Join{all, connectivity == 8}, x.count * words);
  passes.run_blocks(Rank{all}, x.count * chunks);
  passes.run_blocks(Offset{all, count}, x.count);
  passes.run(Label{all, labels}, labels.pixels());
}
