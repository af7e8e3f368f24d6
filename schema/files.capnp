# Inputs and outputs in users' files. services/files/spec.hpp documents each field.
@0xb7e2490c5fa6d318;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

struct RecordFormat {
  recordBytes @0 :UInt32;  # 0 for lines.
  keyBytes @1 :UInt32;
}

enum FileFormat { lines @0; fixed @1; bytes @2; }

enum Compression { none @0; gzip @1; zstd @2; }

struct FileInput {
  patterns @0 :List(Text);
  format :union {
    byExtension @1 :Void;
    stated @2 :FileFormat;
  }
  records @3 :RecordFormat;
  split :union {
    automatic @4 :Void;
    sizeBytes @5 :UInt64;
    file @6 :Void;
  }
}

struct SplitGoal {
  tasks @0 :UInt32;  # 0 if not stated.
  forCommand @1 :Bool;
}

struct FileOutput {
  enum Kind { dir @0; file @1; }

  kind @0 :Kind;
  path @1 :Text;
  overwrite @2 :Bool;
  compression :union {
    byExtension @3 :Void;
    stated @4 :Compression;
  }
}

# What an input held when it was listed, and how it is cut. It is made once, and every reading task gets it.
# services/files/layout.hpp explains the axis, from which each task computes its share.
struct FileList {
  struct File {
    path @0 :Text;
    axisBegin @1 :UInt64;
    axisEnd @2 :UInt64;

    # A reader fails if any of these has changed.
    sizeBytes @3 :UInt64;
    modifiedNanoseconds @4 :UInt64;
    inode @5 :UInt64;
  }

  files @0 :List(File);  # In name order, which is also their order on the axis.
  splits @1 :UInt64;
  splitBytes @2 :UInt64;
  tasks @3 :UInt32;
}
