# Between the command line and the scheduler. Any request may be answered by `failure`.
@0xc62b8e94d1f7a035;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

using Plan = import "plan.capnp";
using Control = import "control.capnp";

struct Submit {
  # Answered by `submitted` once the job is stored.
  plan @0 :Plan.Plan;
  environment @1 :Control.Environment;
  attach @2 :Bool;  # Then send `log`, `fetched` and the last `jobStatus`, and cancel the job if the link closes.
}

struct Printed {
  # How far a job's output has come with the `fetched` that follows. The client sends it back when it has that.
  job @0 :UInt64;
  stages @1 :UInt32;  # Of those that print, how many are done.
  nextTask @2 :UInt32;
  blocks @3 :UInt32;  # From `nextTask` on, in the output of `lease`.
  lease @4 :UInt64;
}

struct User {
  name @0 :Text;
  account @1 :Text;
  publicKey @2 :Text;  # In a request that is answered by `certificate`.
}

struct StoredJob {
  # What the scheduler stores before it answers a `submit`.
  submit @0 :Submit;
  account @1 :Text;
  token @2 :UInt64;
  submittedUnixNanoseconds @3 :Int64;
}

struct JobStatus {
  enum State { queued @0; running @1; succeeded @2; failed @3; cancelled @4; }
  struct Stage {
    name @0 :Text;
    tasks @1 :UInt32;  # 0 until it is decided.
    done @2 :UInt32;
    running @3 :UInt32;
    outputBytes @4 :UInt64;
    busyNanoseconds @5 :Int64;
    housekeeping @6 :Bool;  # It lists, samples or commits.
    index @7 :UInt32;  # In the plan. Stages that will not run are left out.
    inputs @8 :List(UInt32);  # The indexes of the stages that it reads or waits for.
    startedUnixNanoseconds @9 :Int64;  # 0 until a task has started.
    elapsedNanoseconds @10 :Int64;  # From then to the end of its last task, or to now if one runs.
    inputBytes @11 :UInt64;
    spilledBytes @12 :UInt64;  # By its operators.
    peakMemoryBytes @13 :UInt64;  # Of any one task.
    retries @14 :UInt32;  # Runs of its tasks, other than their first.
    slowestTask @15 :UInt32;  # Of those that have succeeded, as for the next two.
    slowestNanoseconds @16 :Int64;
    meanNanoseconds @17 :Int64;
  }

  id @0 :UInt64;
  name @1 :Text;
  user @2 :Text;
  queue @3 :Text;
  state @4 :State;
  stages @5 :List(Stage);
  failure @6 :Control.Failure;
  waiting @7 :Text;  # Why no present worker can hold one of its stages.
  submittedUnixNanoseconds @8 :Int64;
  elapsedNanoseconds @9 :Int64;  # Set when it ends.
  syncNanoseconds @10 :Int64;
}

struct Timeline {
  # When and where a job's tasks have run.
  enum Outcome { succeeded @0; running @1; failed @2; crashed @3; stopped @4; lost @5; }
  struct Worker {
    id @0 :UInt64;
    name @1 :Text;
  }
  struct Run {
    # Tasks that ran one after the other in one slot.
    stage @0 :UInt32;  # Its index in the plan.
    firstTask @1 :UInt32;
    doneEnd @2 :UInt32;  # The tasks before this one succeeded, and `outcome` tells of it.
    attempt @3 :UInt32;
    worker @4 :UInt64;
    startedUnixNanoseconds @5 :Int64;
    nanoseconds @6 :Int64;
    slowestNanoseconds @7 :Int64;
    slowestTask @8 :UInt32;
    outcome @9 :Outcome;
    outputBytes @10 :UInt64;
    peakMemoryBytes @11 :UInt64;
    error @12 :Text;
  }

  status @0 :JobStatus;
  workers @1 :List(Worker);
  runs @2 :List(Run);  # In the order of their starts.
  omittedRuns @3 :UInt64;  # Past the limit, the shortest are left out.
}

struct Node {
  enum State { up @0; lost @1; draining @2; drained @3; }
  name @0 :Text;
  state @1 :State;
  capacity @2 :List(Plan.NamedAmount);
  used @3 :List(Plan.NamedAmount);
  labels @4 :List(Plan.Pair);
  leases @5 :UInt32;
}

struct Queue {
  path @0 :Text;
  depth @1 :UInt32;  # 0 at the top.
  used @2 :List(Plan.NamedAmount);
  guarantee @3 :List(Plan.NamedAmount);
  max @4 :List(Plan.NamedAmount);
  headroom @5 :List(Plan.NamedAmount);
  jobs @6 :UInt32;
  runningSlots @7 :UInt64;
  waitingTasks @8 :UInt64;
}

struct ReadPage {
  # Answered by `page`.
  job @0 :UInt64;
  cursor @1 :UInt64;
  union {
    output @2 :Void;
    logs :group {
      stage @3 :Text;  # Empty for all.
      task @4 :Int64 = -1;
    }
  }
}

struct Page {
  struct Source {
    stage @0 :Text;
    task @1 :UInt32;
    attempt @2 :UInt32;
  }

  chunks @0 :List(Data);  # Text for logs, and whole blocks for output. None means that nothing more is stored.
  cursor @1 :UInt64;
  jobEnded @2 :Bool;
  sources @3 :List(Source);  # For logs, one for each chunk.
}
