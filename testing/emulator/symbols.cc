#include "symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>

namespace ow::emulation {
namespace {

// dladdr knows only the exported symbols, and kernels and their variables are local.
const char *mapped(const link_map *file) {
  static std::map<const link_map *, const char *> files;
  const char *&bytes = files[file], *path = *file->l_name ? file->l_name : "/proc/self/exe";
  if (bytes) return bytes;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  void *memory =
      mmap(nullptr, lseek(descriptor, 0, SEEK_END), PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (memory == MAP_FAILED) err(2, "the symbols of %s", path);
  close(descriptor);
  return bytes = static_cast<const char *>(memory);
}

template <class T>
std::span<const T> table_at(const char *file, size_t offset, size_t count) {
  return {reinterpret_cast<const T *>(file + offset), count};
}

}  // namespace

bool Symbol::has_tag(const std::string &tag) const {
  return mangled.find("B" + std::to_string(tag.size()) + tag) != mangled.npos;
}

std::string Symbol::name() const {
  char *demangled = abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr);
  const std::string whole = demangled && mangled.starts_with("_Z") ? demangled : mangled;
  free(demangled);
  std::string text;
  int depth = 0;
  for (const char c : whole) {
    depth += c == '<' || c == '(' || c == '[';
    if (!depth && c == ' ') text.clear();  // that was a return type or a qualifier
    else if (!depth && (c != ':' || !text.empty())) text += c;
    depth -= c == '>' || c == ')' || c == ']';
  }
  // A kernel's body is a closure here.
  const std::string closure = "{lambda#1}::operator::";
  if (const size_t at = text.find(closure); at != text.npos) text.erase(at, closure.size());
  return text;
}

std::optional<Symbol> symbol_at(uintptr_t address) {
  Dl_info info;
  link_map *loaded;
  if (!dladdr1(reinterpret_cast<void *>(address), &info, reinterpret_cast<void **>(&loaded),
               RTLD_DL_LINKMAP)) {
    return {};
  }
  const char *file = mapped(loaded);
  const auto &header = table_at<Elf64_Ehdr>(file, 0, 1)[0];
  const auto sections = table_at<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const uintptr_t wanted = address - loaded->l_addr;
  const auto home = std::ranges::find_if(sections, [&](const Elf64_Shdr &section) {
    return (section.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
           wanted - section.sh_addr < section.sh_size;
  });
  if (home == sections.end()) return {};
  const bool is_writable = home->sh_flags & SHF_WRITE;
  uintptr_t begin = home->sh_addr, end = begin + home->sh_size;
  for (const Elf64_Shdr &section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const char *names = file + sections[section.sh_link].sh_offset;
    for (const Elf64_Sym &symbol :
         table_at<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (symbol.st_shndx != home - sections.begin() || !symbol.st_size) continue;
      if (wanted - symbol.st_value < symbol.st_size) {
        return Symbol{loaded->l_addr + symbol.st_value, symbol.st_size, names + symbol.st_name,
                      is_writable};
      }
      if (symbol.st_value > wanted) end = std::min(end, symbol.st_value);
      else begin = std::max(begin, symbol.st_value + symbol.st_size);
    }
  }
  return Symbol{loaded->l_addr + begin, end - begin, "", is_writable};
}

}  // namespace ow::emulation
