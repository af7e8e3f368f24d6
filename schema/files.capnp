# Inputs and outputs in users' files. services/files/spec.hpp documents each field.
@0xb7e2490c5fa6d318;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

struct RecordFormat {
  recordBytes @0 :UInt32;  # 0 for lines.
  keyBytes @1 :UInt32;
}

enum Compression { none @0; gzip @1; zstd @2; }

struct Element {
  enum Kind { unsignedInteger @0; signedInteger @1; floating @2; }

  kind @0 :Kind;
  bytes @1 :UInt8;
  bigEndian @2 :Bool;
}

# services/files/view_spec.hpp documents these two.
struct ViewSpec {
  enum Endian { unstated @0; little @1; big @2; }
  struct Block {
    offset @0 :UInt64;
    length @1 :UInt64;
  }

  displacement :union {
    unstated @0 :Void;
    bytes @1 :UInt64;
  }
  etype @2 :Element;  # Null if not stated.
  endian @3 :Endian;
  extent @4 :UInt64;
  blocks @5 :List(Block);
  tiles :union {
    toEnd @6 :Void;
    count @7 :UInt64;
  }
  shape @8 :List(UInt64);
  start @9 :List(UInt64);
  count @10 :List(UInt64);
}

struct Views {
  specs @0 :List(ViewSpec);
  oneATask @1 :Bool;
}

struct FileInput {
  struct Option {
    name @0 :Text;
    value @1 :Text;
  }

  patterns @0 :List(Text);
  format @1 :Text;
  options @2 :List(Option);
  records @3 :RecordFormat;
  split :union {
    automatic @4 :Void;
    sizeBytes @5 :UInt64;
    file @6 :Void;
  }
  views @7 :Views;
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
  oneHeader @5 :Bool;
  views @6 :Views;
}

# Lies beside each task's piece of an output with one header. services/files/first_row.hpp documents it.
struct FirstRow {
  rowBytes @0 :UInt64;
  pieceBytes @1 :UInt64;
  text @2 :Data;
}

# The start of a listing, which also goes to later stages that turn the input's rows into text.
struct Rows {
  header @0 :Data;
  hidesLineFeeds @1 :Bool;
  delimiter @2 :UInt8;
}

# What an input held when it was listed, and how it is cut. It is made once, and every reading task gets it.
# services/files/division.hpp explains the axis, from which each task computes its share.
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
  format @4 :Text;
  elements @5 :List(Element);  # One for each view, if the input is viewed.
  rowLength @6 :UInt64;
  byColumns @7 :Bool;
}
