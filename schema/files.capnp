# Inputs and outputs in users' files. services/files/spec.hpp documents each field.
@0xb7e2490c5fa6d318;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

struct RecordFormat {
  recordBytes @0 :UInt32;  # 0 for lines.
  keyBytes @1 :UInt32;
}

struct FileInput {}

struct SplitGoal {}

struct FileOutput {}
