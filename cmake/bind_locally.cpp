// bind_locally LIBRARY NAMESPACE [KEPT...]: hides a library's C++ symbols of one namespace, in place. Each
// KEPT is a symbol that must stay, or a library whose imports must.
//
// The loader seeks each exported symbol through every library of the process, and tens of thousands take
// longer than a small job. A hidden symbol is bound to its own definition at once.

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <set>
#include <span>
#include <string_view>

namespace {

void for_each_symbol(const char* library, bool to_change,
                     const std::function<void(std::string_view, Elf64_Sym&)>& take) {
  const int fd = ::open(library, O_CLOEXEC | (to_change ? O_RDWR : O_RDONLY));
  struct stat status{};
  ::fstat(fd, &status);
  auto* const file = static_cast<char*>(
      ::mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, to_change ? MAP_SHARED : MAP_PRIVATE, fd, 0));
  if (file == MAP_FAILED || !std::string_view(file, status.st_size).starts_with(ELFMAG "\2")) {
    std::fprintf(stderr, "cannot open %s as a 64-bit ELF file\n", library);
    std::exit(1);
  }

  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(file + header.e_shoff), header.e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM) continue;
    const char* const names = file + sections[section.sh_link].sh_offset;
    for (Elf64_Sym& symbol : std::span(reinterpret_cast<Elf64_Sym*>(file + section.sh_offset),
                                       section.sh_size / sizeof(Elf64_Sym)))
      take(names + symbol.st_name, symbol);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return std::fputs("usage: bind_locally LIBRARY NAMESPACE [KEPT...]\n", stderr), 2;
  std::set<std::string_view> kept;
  for (const char* word : std::span(argv + 3, argv + argc)) {
    if (std::string_view(word).starts_with("_Z")) {
      kept.insert(word);
      continue;
    }
    for_each_symbol(word, false, [&](std::string_view name, const Elf64_Sym& symbol) {
      if (symbol.st_shndx == SHN_UNDEF) kept.insert(name);
    });
  }
  for_each_symbol(argv[1], true, [&](std::string_view name, Elf64_Sym& symbol) {
    // The standard library's own, and templates' static variables, must stay one for the whole process.
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_TLS &&
        ELF64_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE && name.starts_with("_Z") &&
        name.find(argv[2]) != std::string_view::npos)
      symbol.st_other = kept.contains(name) ? STV_DEFAULT : STV_HIDDEN;
  });
}
