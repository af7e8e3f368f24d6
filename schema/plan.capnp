# The physical plan, as submitted and stored. services/job/plan.hpp documents each field.
@0xd3a1c5e07b92f461;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

using Files = import "files.capnp";

struct Pair {
  name @0 :Text;
  value @1 :Text;
}

struct NamedAmount {
  name @0 :Text;
  amount @1 :Int64;  # Bytes of memory, and ten-thousandths of anything else.
}

struct Command {
  arguments @0 :List(Text);
  okExit @1 :List(Int32);
  environment @2 :List(Text);
  items @3 :Data;
}

struct OperatorCall {
  name @0 :Text;
  options @1 :List(Pair);
}

struct Step {
  enum RowUse { keeps @0; derives @1; reads @2; }

  stage @0 :Text;
  input @1 :Files.RecordFormat;
  holdsMemory @2 :Bool;
  union {
    command @3 :Command;
    call @4 :OperatorCall;
  }
  rowUse @5 :RowUse;
  onlySorts @6 :Bool;
}

struct BlockInput {
  enum Mode { share @0; partition @1; whole @2; chosen @3; }
  stage @0 :UInt32;
  mode @1 :Mode;
  partition @2 :UInt32;
  keepBytes @3 :Bool;
}

struct RowsAsText {
  enum Header { none @0; firstTask @1; everyTask @2; }
  listings @0 :List(UInt32);
  beforeStep @1 :UInt32;
  header @2 :Header;
}

struct Query {
  # services/job/query.hpp documents these.
  enum Result { typed @0; csv @1; tsv @2; jsonl @3; parquet @4; }
  struct Table {
    name @0 :Text;
    input @1 :Files.FileInput;
    values @2 :List(Pair);
    types @3 :List(Pair);
    broadcast @4 :Bool;
  }

  step @0 :UInt32;
  text @1 :Text;
  parameters @2 :List(Pair);
  tables @3 :List(Table);
  tasks @4 :UInt32;
  perPartition @5 :Bool;
  result @6 :Result;
  inOnePiece @7 :Bool;
  hashKey @8 :List(Text);
  sortKey @9 :List(Text);
}

struct GangCall {
  struct Input {
    name @0 :Text;
    records @1 :Files.RecordFormat;
    files @2 :Files.FileInput;  # Null for an input from a stage.
    listing :union {
      nothing @3 :Void;
      stage @4 :UInt32;
    }
  }

  call @0 :OperatorCall;
  output @1 :Files.RecordFormat;
  inputs @2 :List(Input);
}

struct Chain {
  source :union {
    blocks @0 :List(BlockInput);
    files @1 :Files.FileInput;
    fileSample @2 :Files.FileInput;
  }
  steps @3 :List(Step);
  output @4 :Files.RecordFormat;
  sink :union {
    blocks @5 :Void;
    terminal @6 :Void;
    refinement @7 :Void;
    files @8 :Files.FileOutput;
  }
  listing @9 :UInt32;  # For a source of files: the stage that listed them.
  rowsAsText @10 :RowsAsText;  # May be null.
  query @11 :Query;  # May be null.
  gangCall @12 :GangCall;  # May be null.
}

struct ListingWork {
  input @0 :Files.FileInput;
  goal @1 :Files.SplitGoal;
}

struct StagedOutput {
  writer @0 :UInt32;
  output @1 :Files.FileOutput;
}

struct Work {
  union {
    chain @0 :Chain;
    listing @1 :ListingWork;
    commit @2 :List(StagedOutput);
    discard @3 :List(StagedOutput);
  }
}

struct PlanStage {
  enum WidthRule { fixed @0; listed @1; inputs @2; automatic @3; planned @4; }

  name @0 :Text;
  work @1 :Work;
  widthRule @2 :WidthRule;
  tasks @3 :UInt32;
  holdsInput @4 :Bool;
  fanout :union {
    count @5 :UInt32;
    widthOf @6 :UInt32;
  }
  refinedBy :union {
    nothing @7 :Void;
    stage @8 :UInt32;
  }
  after @9 :List(UInt32);
  resources @10 :List(NamedAmount);
  profile @11 :Text;
  labels @12 :List(Pair);
  retries @13 :UInt32;
  rerun @14 :Bool = true;
  timeLimitNanoseconds @15 :Int64;  # 0 for none.
  gang @16 :Bool;
  program @17 :Text;
}

struct Plan {
  name @0 :Text;
  queue @1 :Text;
  priority @2 :Int32;
  stages @3 :List(PlanStage);
}
