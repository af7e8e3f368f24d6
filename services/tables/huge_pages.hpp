#pragma once

namespace shoal::tables {

/// Whether the memory that DuckDB takes from now on is to be in huge pages. They are cheaper to fill and to
/// free, and make large hash tables faster. But a few of them are always held in part.
void use_huge_pages(bool wanted);

}  // namespace shoal::tables
