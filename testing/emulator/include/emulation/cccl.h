// What CUB's callers take from libcu++. Its standard library is the host's.
#ifndef OPWRIGHT_EMULATION_CCCL_H_
#define OPWRIGHT_EMULATION_CCCL_H_

#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>

#define CCCL_VERSION 3000000

namespace cuda {

namespace std {
using namespace ::std;
}

template <class T = void>
struct maximum {
  auto operator()(auto a, auto b) const { return a < b ? b : a; }
};

template <class T = void>
struct minimum {
  auto operator()(auto a, auto b) const { return b < a ? b : a; }
};

}  // namespace cuda

#endif
