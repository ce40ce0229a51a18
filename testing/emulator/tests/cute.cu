// Prints the layouts of CuTe's traits as C arrays, by lane and then by value. It needs no GPU.
#include <stdio.h>

#include <cute/tensor.hpp>
// These need the above.
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

using namespace cute;

// Takes every `step`th value, in units of that.
template <class Layout>
void print_table(const char *name, const char *part, Layout layout, int step = 1) {
  printf("__device__ const int %s_%s[32][%d] = {", name, part, int(size<1>(layout)) / step);
  for (int lane = 0; lane < 32; lane++) {
    for (int value = 0; value < size<1>(layout); value += step)
      printf("%d, ", int(layout(lane, value)) / step);
  }
  puts("};");
}

// An entry is i + M k for a, j + N k for b, and i + M j for c.
template <class Operation>
void print_mma(const char *name) {
  using Traits = MMA_Traits<Operation>;
  print_table(name, "a", typename Traits::ALayout{});
  print_table(name, "b", typename Traits::BLayout{});
  print_table(name, "c", typename Traits::CLayout{});
}

// An entry numbers a 16-bit element.
template <class Operation>
void print_copy(const char *name) {
  print_table(name, "from", typename Copy_Traits<Operation>::SrcLayout{}, 16);
  print_table(name, "to", typename Copy_Traits<Operation>::DstLayout{}, 16);
}

int main() {
  print_mma<SM80_16x8x16_F32F16F16F32_TN>("float16");
  print_mma<SM80_16x8x16_F32BF16BF16F32_TN>("bfloat16");
  print_mma<SM80_16x8x32_S32S8S8S32_TN>("int8");
  print_mma<SM80_16x8x32_S32U8U8S32_TN>("uint8");
  print_copy<SM75_U32x1_LDSM_N>("plain1");
  print_copy<SM75_U32x2_LDSM_N>("plain2");
  print_copy<SM75_U32x4_LDSM_N>("plain4");
  print_copy<SM75_U16x2_LDSM_T>("transposed1");
  print_copy<SM75_U16x4_LDSM_T>("transposed2");
  print_copy<SM75_U16x8_LDSM_T>("transposed4");
}
