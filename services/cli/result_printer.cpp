#include "cli/result_printer.hpp"

#include <algorithm>

#include "cli/table.hpp"
#include "files/quotes.hpp"
#include "tables/text_files.hpp"

namespace shoal::cli {

ResultFilter as_json_array() {
  return [started = false, in_line = false](std::string_view bytes, bool last) mutable {
    std::string text;
    for (std::size_t end = 0; !bytes.empty(); bytes.remove_prefix(std::min(end + 1, bytes.size()))) {
      if (!in_line) text += std::exchange(started, true) ? ",\n" : "[\n";
      end = std::min(bytes.find('\n'), bytes.size());
      text += bytes.substr(0, end);
      in_line = end == bytes.size();
    }
    return !last ? text : started ? "\n]\n" : "[]\n";
  };
}

ResultFilter as_aligned_table() {
  // A long result is aligned a page at a time, so that it need not be held.
  constexpr std::size_t page_bytes = 1 << 20;
  return
      [csv = std::string(), header = std::vector<std::string>()](std::string_view bytes, bool last) mutable {
        csv += bytes;
        if (!last && csv.size() < page_bytes) return std::string();
        std::string rows = csv + std::string(padding_bytes, '\0');
        files::hide_quoted_line_feeds({rows.data(), csv.size()}, {});
        Table table;
        std::size_t start = 0;
        for (std::size_t end = 0; (end = rows.find('\n', start)) != std::string::npos; start = end + 1) {
          auto fields = tables::split_fields(std::string_view(rows).substr(start, end - start), ',', '"');
          if (header.empty()) header = std::exchange(fields, {});
          if (start == 0) table.add_heading(header);
          if (!fields.empty()) table.add(std::move(fields));
        }
        csv.erase(0, start);
        return table.text();
      };
}

}  // namespace shoal::cli
