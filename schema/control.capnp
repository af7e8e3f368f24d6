# Between the scheduler, workers and executors. A stage, a lease and a report are each encoded once, and then
# forwarded and stored as they are.
@0xa94f06d2c7e1b853;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

using Blocks = import "data.capnp";
using Plan = import "plan.capnp";

struct Failure {
  fault @0 :UInt8;  # shoal::Fault.
  message @1 :Text;
}

struct Environment {
  # Where a job's tasks run.
  folder @0 :Text;
  variables @1 :List(Text);  # NAME=VALUE. HOME is the account's unless it is given.
  umask @2 :UInt32;
  keeping @3 :Keeping;  # Null unless the job keeps going after a failure.
}

struct Keeping {
  # Tasks record what they give, so that a later job of the same definition need not run them.
  name @0 :Text;  # Of the folder for the records, within the job's own.
  definition @1 :UInt64;  # A hash of the job file and its parameters.
  resume @2 :Bool;  # The records that are there count. Otherwise they are removed.
}

struct Enrol {
  name @0 :Text;
  publicKey @1 :Text;
}

struct Hello {
  # A worker joins. After a break it also says what it has done since the last `stored`, and what it runs.
  worker @0 :UInt64;
  name @1 :Text;
  dataAddress @2 :Text;
  resources @3 :List(Plan.NamedAmount);
  labels @4 :List(Plan.Pair);
  reports @5 :List(Data);
  leases @6 :List(Lease);  # With the tasks that remain.
  protocolVersion @7 :UInt32;
  jobs @8 :List(UInt64);  # Those of which it keeps anything.
  account @9 :Text;  # The only one that it can run users' tasks under. Empty if it runs as root.
}

struct Welcome {
  epoch @0 :UInt32;
  adopted @1 :Bool;  # If false, the worker stops its tasks and drops its blocks.
  timeoutNanoseconds @2 :Int64;  # Each side gives the other up after this much silence.
}

struct Stage {
  # All that a stage's leases have in common. It is sent again when its sources have been recomputed.

  struct Output {
    lease @0 :UInt64;
    worker @1 :UInt64;
    bytes @2 :UInt64;
    firstTask @3 :UInt32;
    endTask @4 :UInt32;
  }
  struct Source {
    # An earlier stage: one for each block input, or for each output to commit or discard.
    stage @0 :UInt32;
    tasks @1 :UInt32;
    outputs @2 :List(Output);  # In task order. Tasks that left no block are absent.
    # Where each task starts in the file that its stage writes, and then the end; or none. A writing stage finds
    # its own here, with its one input.
    offsets @3 :List(UInt64);
    firstAttempts @4 :Bool;  # No task was tried twice.
  }
  struct Holder {
    worker @0 :UInt64;
    dataAddress @1 :Text;
  }
  struct Gang {
    # One attempt of a gang. Each gets a stage message of its own.
    secret @0 :Data;
    workers @1 :List(UInt64);  # Where each rank runs.
    listings @2 :List(Data);  # For each input of a gang operator: its listing, just the Files.Rows, or nothing.
  }

  job @0 :UInt64;
  index @1 :UInt32;
  epoch @2 :UInt32;
  name @3 :Text;
  work @4 :Plan.Work;
  tasks @5 :UInt32;
  partitions @6 :UInt32;
  resources @7 :List(Plan.NamedAmount);
  timeLimitNanoseconds @8 :Int64;
  account @9 :Text;  # Empty for the worker's own.
  environment @10 :Environment;
  token @11 :UInt64;  # Random for each job; names its staging folders.
  clusterCores @12 :UInt32;
  listing @13 :Data;
  refinement @14 :Data;  # For the planning of a query: the lessons of its earlier plans, one after the other.
  largestWorkerCores @19 :UInt32;
  sources @15 :List(Source);
  holders @16 :List(Holder);
  measurePartitions @18 :Bool;  # Reports are to have `partitionBytes`.
  rows @17 :List(Data);  # An encoded Files.Rows for each listing in the chain's rowsAsText.
  gang @20 :Gang;  # May be null.
  program @21 :Text;  # The executor to run it in. Empty for Shoal's own.
  encryptData @22 :Bool = true;
  inputChecksum @23 :UInt64;  # Of the blocks that it reads. Checkpoints and records of another input are of no use.
  rerun @24 :Bool;
  jobSucceeded @25 :Bool;  # For a discard.
  comesAfter @26 :Bool;  # It has waited for other stages, which may have written its input files.
}

struct Lease {
  # One slot, and tasks to run in it one after the other.
  id @0 :UInt64;  # Holds the epoch.
  job @1 :UInt64;
  worker @2 :UInt64;
  stage @3 :UInt32;
  firstTask @4 :UInt32;
  endTask @5 :UInt32;
  attempt @6 :UInt32;
}

struct Slot {
  # What the worker gives the executor for the lease that follows.
  workerName @0 :Text;
  gpus @1 :Text;
  memoryBytes @2 :UInt64;
  # For a gang: where a rank may listen, and what it tells the others to dial.
  listenHost @3 :Text;
  advertisedHost @4 :Text;
}

struct Card {
  # How to reach one rank of a gang. It passes through the worker to the scheduler, which answers once it has all.
  lease @0 :Lease;
  bytes @1 :Data;
}

struct Roster {
  # The cards of all ranks, in order.
  job @0 :UInt64;
  stage @1 :UInt32;
  attempt @2 :UInt32;
  cards @3 :List(Data);
}

struct Report {
  # Tasks from `lease.firstTask` up to `doneEnd` have succeeded. Those from `lease.endTask` on are given back
  # unstarted. Unless `ending` is `none`, the slot is free, and it tells what befell the tasks in between.

  enum Ending {
    none @0;
    finished @1;
    failed @2;  # The task at `doneEnd` failed; the rest did not start.
    stopped @3;  # At the scheduler's wish, or because the worker leaves.
    crashed @4;  # The executor died in one of them.
    inputLost @5;
    echo @6;  # A rank failed because another had gone.
  }
  struct StepSize {
    tasks @0 :UInt32;
    partitions @1 :UInt32;
    cores @2 :UInt32;
  }
  struct Counters {
    # The executor's work since its last report.
    reportsEncoded @0 :UInt32;
    arenasAllocated @1 :UInt32;
    blockBytesEncoded @2 :UInt64;
    blockBytesRead @3 :UInt64;
    collectives @4 :UInt64;
    groupMessages @5 :UInt64;
    groupBytesShared @6 :UInt64;  # Sent to other ranks through shared memory.
    groupBytesLinked @7 :UInt64;  # Sent to other ranks over the network.
    groupWaitNanoseconds @8 :Int64;
    operatorBytesSpilled @9 :UInt64;
  }

  lease @0 :Lease;
  doneEnd @1 :UInt32;
  ending @2 :Ending;
  failure @3 :Failure;
  lostHolder @4 :UInt64;
  outputBytes @5 :UInt64;
  checksum @6 :UInt64;  # A sum over tasks, so it does not depend on how they were leased.
  busyNanoseconds @7 :Int64;
  syncNanoseconds @8 :Int64;
  refinement :group {
    data @9 :Data;
    tasks @10 :UInt32;
    inputBytes @11 :UInt64;
    steps @14 :List(StepSize);  # For each step of a query after its planning.
  }
  counters @12 :Counters;
  partitionBytes @13 :List(UInt64);
  lesson @15 :Data;  # If set, the task failed because its query must be planned again, knowing this.
  endedUnixNanoseconds @16 :Int64;  # By the worker's clock. The start is that less `busyNanoseconds`.
  peakMemoryBytes @17 :UInt64;  # Of any one of its tasks.
  slowestTask @18 :UInt32;  # Of those that have succeeded.
  slowestNanoseconds @19 :Int64;
  cutOffNanoseconds @20 :Int64;  # Instead of `busyNanoseconds`, where the executor could not report.
}

struct Log {
  # A piece of a task's standard error.
  job @0 :UInt64;
  lease @1 :UInt64;
  stage @2 :Text;  # As the job file names it.
  task @3 :UInt32;
  attempt @4 :UInt32;
  text @5 :Data;
}

struct Release {
  # The worker may drop these blocks.
  job @0 :UInt64;
  union {
    wholeJob @1 :Void;
    stage @2 :UInt32;
  }
  outputs @3 :List(Blocks.Fetch.OutputName);  # If there are any, only these of the stage.
}

struct Move {
  # Asks a worker to fetch outputs from one that is draining, and to keep them. Answered by `moved`.
  job @0 :UInt64;
  stage @1 :UInt32;
  outputs @2 :List(Blocks.Fetch.OutputName);
  source @3 :UInt64;
  target @4 :UInt64;
  sourceAddress @5 :Text;
  account @6 :Text;
  encryptData @7 :Bool;
  problem @8 :Text;  # In the answer, if it failed.
}

struct Trust {
  # Which workers' certificates hold: those of the present worker.access, whose serials start with its
  # `generation`, and those of the workers that were up when it replaced the last one.
  generation @0 :UInt32;
  spared @1 :List(UInt64);
}

struct Width {
  # The number of tasks that the scheduler chose for a stage.
  stage @0 :UInt32;
  tasks @1 :UInt32;
}
