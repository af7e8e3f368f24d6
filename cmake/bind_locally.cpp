// bind_locally LIBRARY KEPT_SYMBOL: hides the C++ symbols of DuckDB's library, in place.
//
// The library exports over 60,000 of them, and the loader would seek most through every library of the
// process, which takes longer than a small query. A hidden symbol is bound to its own definition at once.

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>
#include <span>
#include <string_view>

int main(int argc, char** argv) {
  if (argc != 3) return std::fputs("usage: bind_locally LIBRARY KEPT_SYMBOL\n", stderr), 2;
  const int fd = ::open(argv[1], O_RDWR | O_CLOEXEC);
  struct stat status{};
  if (fd < 0 || ::fstat(fd, &status) != 0) return std::perror(argv[1]), 1;
  auto* const file =
      static_cast<char*>(::mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  if (file == MAP_FAILED) return std::perror(argv[1]), 1;
  if (!std::string_view(file, status.st_size).starts_with(ELFMAG "\2"))
    return std::fprintf(stderr, "%s is no 64-bit ELF file\n", argv[1]), 1;

  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(file + header.e_shoff), header.e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM) continue;
    const char* const names = file + sections[section.sh_link].sh_offset;
    for (Elf64_Sym& symbol : std::span(reinterpret_cast<Elf64_Sym*>(file + section.sh_offset),
                                       section.sh_size / sizeof(Elf64_Sym))) {
      // The standard library's own must stay one for the whole process.
      const std::string_view name = names + symbol.st_name;
      if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_TLS &&
          name.starts_with("_Z") && name.find("duckdb") != std::string_view::npos && name != argv[2])
        symbol.st_other = STV_HIDDEN;
    }
  }
}
