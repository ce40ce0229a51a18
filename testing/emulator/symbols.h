// What the loaded files' symbol tables say is at an address.
#ifndef OPWRIGHT_EMULATION_SYMBOLS_H_
#define OPWRIGHT_EMULATION_SYMBOLS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace ow::emulation {

struct Symbol {
  uintptr_t begin;
  size_t bytes;
  std::string mangled;  // empty for what lies between symbols, such as literals
  bool is_writable;

  // Whether it is declared with one of cuda_runtime.h's tags, or within a function that is.
  bool has_tag(const std::string &tag) const;
  // Without tags, template arguments or parameters.
  std::string name() const;
};

// Nothing if the address is in no file.
std::optional<Symbol> symbol_at(uintptr_t address);

}  // namespace ow::emulation

#endif
