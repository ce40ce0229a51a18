#include "regions.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "cuda_runtime.h"
#include "fiber.h"
#include "symbols.h"

namespace ow::emulation {
namespace {

// Never destroyed, since memory that is still queued on a stream is freed at exit.
auto &regions = *new std::map<uintptr_t, Region *>;
auto &removed = *new std::vector<Region *>;

std::span<const uintptr_t> arguments;

Region *known_region_at(uintptr_t address) {
  const auto after = regions.upper_bound(address);
  Region *region = after == regions.begin() ? nullptr : std::prev(after)->second;
  return region && region->holds(address, 1) ? region : nullptr;
}

bool is_builtin(const Symbol &symbol) {
  for (const void *builtin : std::initializer_list<const void *>{&threadIdx, &blockIdx, &blockDim,
                                                                 &gridDim, &lane_index}) {
    if (reinterpret_cast<uintptr_t>(builtin) == symbol.begin) return true;
  }
  return false;
}

std::optional<Space> space_of(const Symbol &symbol) {
  if (symbol.mangled.starts_with("_ZGV")) return Space::read_only;  // a static variable's guard
  if (symbol.has_tag("ow_shared")) return Space::shared;
  if (symbol.has_tag("ow_constant") || is_builtin(symbol)) return Space::read_only;
  // GCC drops a function template's tag. The host would have had to pass such a function's
  // variable.
  const bool is_passed = std::ranges::any_of(
      arguments, [&](uintptr_t word) { return word - symbol.begin < symbol.bytes; });
  if (symbol.has_tag("ow_device") || (symbol.mangled.starts_with("_ZZ") && !is_passed))
    return symbol.is_writable ? Space::global : Space::read_only;
  // Literals, and the compiler's own tables, whose names have a dot, and those of virtual
  // functions.
  const bool is_literal = symbol.mangled.empty() && !symbol.is_writable;
  if (is_literal || symbol.mangled.find('.') != symbol.mangled.npos ||
      symbol.mangled.starts_with("_ZTV")) {
    return Space::read_only;
  }
  return {};
}

bool is_on_host_stack(uintptr_t address) {
  pthread_attr_t attributes;
  void *begin;
  size_t bytes;
  if (pthread_getattr_np(pthread_self(), &attributes)) return false;
  pthread_attr_getstack(&attributes, &begin, &bytes);
  pthread_attr_destroy(&attributes);
  return address - reinterpret_cast<uintptr_t>(begin) < bytes;
}

}  // namespace

Region *add_region(const void *begin, size_t bytes, Space space, std::string name) {
  if (!bytes) return nullptr;
  if (removed.empty()) removed.push_back(new Region);
  const uintptr_t address = reinterpret_cast<uintptr_t>(begin);
  *(regions[address] = removed.back()) = {address, bytes, space, std::move(name),
                                          races::Shadow(bytes)};
  removed.pop_back();
  return regions[address];
}

void add_arguments(const void *begin, size_t bytes) {
  arguments = {static_cast<const uintptr_t *>(begin), bytes / sizeof(uintptr_t)};
  add_region(begin, bytes, Space::read_only, "the kernel's arguments");
}

void remove_region(const void *begin) {
  if (begin == arguments.data()) arguments = {};
  if (const auto entry = regions.extract(reinterpret_cast<uintptr_t>(begin)))
    *removed.emplace_back(entry.mapped()) = {};
}

Region *region_at(uintptr_t address) {
  if (Region *region = known_region_at(address)) return region;
  const std::optional<Symbol> symbol = symbol_at(address);
  if (const std::optional<Space> space = symbol ? space_of(*symbol) : std::nullopt) {
    add_region(reinterpret_cast<void *>(symbol->begin), symbol->bytes, *space,
               symbol->mangled.empty() ? "a literal" : "`" + symbol->name() + "`");
  }
  return known_region_at(address);
}

bool is_host(const void *memory) { return !region_at(reinterpret_cast<uintptr_t>(memory)); }

std::vector<Region *> shared_regions() {
  std::vector<Region *> found;
  for (const auto &[begin, region] : regions) {
    if (region->space == Space::shared) found.push_back(region);
  }
  return found;
}

std::string owner_of(uintptr_t address) {
  if (is_on_host_stack(address)) return "the host's stack";
  if (const std::optional<Symbol> symbol = symbol_at(address))
    return symbol->mangled.empty() ? "" : "the host's variable `" + symbol->name() + "`";
  if (Fiber::is_on_a_stack(address)) return "";
  void *begin = nullptr;
  size_t bytes = 0;
  char name[1];
  const std::string_view kind =
      __asan_locate_address(reinterpret_cast<void *>(address), name, sizeof name, &begin, &bytes);
  // Freed memory may have been the device's.
  const bool is_live = address - reinterpret_cast<uintptr_t>(begin) < bytes &&
                       !__asan_address_is_poisoned(reinterpret_cast<void *>(address));
  return kind == "heap" && is_live ? "the host's heap" : "";
}

void forget_accesses() {
  for (const auto &[begin, region] : regions) region->shadow = races::Shadow(region->bytes);
}

}  // namespace ow::emulation
