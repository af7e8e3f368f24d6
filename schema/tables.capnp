# Typed rows between the tasks of a query. Each block's payload is one `Rows` message in one segment.
@0xc47d92e1a6b3f508;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

struct TableRows {
  struct Column {
    rows @0 :UInt32;
    validity @1 :Data;  # A bit a row, in whole words. Empty if no row is NULL.
    values @2 :Data;  # As DuckDB stores them; for texts and lists, each row's length as a UInt32.
    text @3 :Data;
    children @4 :List(Column);  # A struct's fields, or the elements of all lists or arrays.
  }
  struct Field {
    name @0 :Text;
    type @1 :Text;  # In SQL.
  }

  rows @0 :UInt32;  # At most one DuckDB vector's worth.
  columns @1 :List(Column);
  fields @2 :List(Field);  # Only in the block with no rows that starts a stage's result.
}
