# Blocks, and how they are written, kept and fetched.
@0xe5c81f7a3b9d0246;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

struct Block {
  # Records of one task for one partition; in a wide, thin shuffle, also those of the lease's next tasks. A block is a
  # whole one-segment message, built in the pool around its payload, so the same bytes are kept, spilled, sent and read.

  job @0 :UInt64;
  lease @1 :UInt64;  # Holds the epoch.
  stage @2 :UInt32;
  task @3 :UInt32;
  attempt @4 :UInt32;
  partition @5 :UInt32;
  raw @6 :Bool;  # The payload is a piece of a byte stream, and may end inside a record.
  payload @7 :Data;
}

# Between an executor and its worker's I/O actor. Offsets are in the account's pool, which both have mapped.

struct Borrow {
  # Asks for a segment to write blocks into. Answered by `lent` or `failure`.

  struct Filled {
    segment @0 :UInt64;
    usedBytes @1 :UInt32;
  }
  minBytes @0 :UInt32;
  bulk @1 :Bool;  # The executor expects to fill it.
  filled @2 :List(Filled);  # Segments that it has finished writing, which may now be spilled.
}

struct Lent {
  segment @0 :UInt64;
  offset @1 :UInt64;
  bytes @2 :UInt32;
  cold @3 :Bool;  # Its memory is yet to be allocated.
}

struct Publish {
  # The index of an output: the blocks of the finished tasks that the next report names.

  struct Entry {
    segment @0 :UInt64;
    offset @1 :UInt32;  # In the segment.
    bytes @2 :UInt32;
    task @3 :UInt32;
    partition @4 :UInt32;
  }
  firstTask @0 :UInt32;
  entries @1 :List(Entry);  # In the order of writing.
}

struct Read {
  # Asks for the next blocks of a task's input. Answered by `batch`.

  union {
    start :group {
      input @0 :UInt32;  # Among the `sources` of the executor's stage.
      partition @1 :UInt32;
      firstTask @2 :UInt32;
      endTask @3 :UInt32;
    }
    more @4 :Void;
  }
  finishedBatches @5 :List(UInt64);  # A batch stays in memory until it is named here or the lease ends.
}

struct Batch {
  struct Run {
    # Whole blocks, back to back.
    offset @0 :UInt64;
    bytes @1 :UInt32;
  }
  id @0 :UInt64;
  runs @1 :List(Run);
  last @2 :Bool;
  problem @3 :Text;  # If set, the input cannot be read.
  lostHolder @4 :UInt64;  # The worker that failed to supply it, if any.
}

# To the worker that holds blocks: from another worker, or from the scheduler for a terminal.

struct Fetch {
  # The server keeps no state between requests, and sends nothing unasked.

  struct OutputName {
    lease @0 :UInt64;
    firstTask @1 :UInt32;
  }
  id @0 :UInt64;
  job @1 :UInt64;
  stage @2 :UInt32;
  partition @3 :UInt32;  # The highest number stands for all.
  firstTask @4 :UInt32;
  endTask @5 :UInt32;
  outputs @6 :List(OutputName);
  skipBlocks @7 :UInt32;  # Those of the first output that were fetched before.
  creditBytes @8 :UInt32;  # The answer stays within this, unless its one block is larger.
}

struct Fetched {
  # The blocks follow as the frame's attachment, straight from the pool.

  id @0 :UInt64;
  job @1 :UInt64;
  outputBytes @2 :List(UInt32);  # What the attachment holds of each output, from the first.
  finishedOutputs @3 :UInt32;
  skipBlocks @4 :UInt32;  # For the next request.
  problem @5 :Text;  # If set, the blocks are not to be had.
}
