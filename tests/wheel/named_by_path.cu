// nvcc derives the names of these from the source's absolute path, unless it is told another.
namespace {
struct Increment {
  __device__ int operator()(int x) const { return x + 1; }
};
}  // namespace

template <class Function>
__global__ void apply(int *x) {
  *x = Function()(*x);
}

void launch(int *x) { apply<Increment><<<1, 1>>>(x); }
