# What every frame holds. On a link, a frame is two little-endian 32-bit sizes, then a one-segment `Message` of
# the first size, then an attachment of the second.
@0xf18d3a6b94c0e527;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

using Client = import "client.capnp";
using Control = import "control.capnp";
using Data = import "data.capnp";

const protocolVersion :UInt32 = 3;

struct Message {
  union {
    failure @0 :Control.Failure;

    enrol @1 :Control.Enrol;
    certificate @2 :Text;
    hello @3 :Control.Hello;
    welcome @4 :Control.Welcome;
    heartbeat @5 :Int64;  # The present timeout, in nanoseconds. The worker echoes it.
    stage @6 :Control.Stage;
    lease @7 :Control.Lease;
    slot @8 :Control.Slot;
    report @9 :Control.Report;
    stored @10 :UInt32;  # This many more of the worker's reports are durable.
    stop @11 :UInt64;  # A lease.
    release @12 :Control.Release;
    lost @13 :UInt64;  # A worker whose blocks are gone.
    log @14 :Control.Log;
    card @42 :Control.Card;
    roster @43 :Control.Roster;
    leave @44 :Void;  # A worker asks to be drained. Answered by `done`.
    move @45 :Control.Move;
    moved @46 :Control.Move;
    trust @47 :Control.Trust;

    borrow @15 :Data.Borrow;
    lent @16 :Data.Lent;
    publish @17 :Data.Publish;
    read @18 :Data.Read;
    batch @19 :Data.Batch;
    fetch @20 :Data.Fetch;
    fetched @21 :Data.Fetched;

    submit @22 :Client.Submit;
    submitted @23 :UInt64;
    storedJob @24 :Client.StoredJob;
    getStatus @25 :UInt64;  # A job. Answered by `jobStatus`, as are the next two once the job has ended.
    wait @26 :UInt64;
    cancel @27 :UInt64;
    jobStatus @28 :Client.JobStatus;
    listJobs @29 :UInt32;  # 0 for all. Otherwise at most so many unfinished ones, running first, with their stages.
    jobs @30 :List(Client.JobStatus);  # Without their stages, in a list of all.
    listNodes @31 :Void;
    nodes @32 :List(Client.Node);
    readPage @33 :Client.ReadPage;
    page @34 :Client.Page;
    explain @35 :UInt64;  # A job.
    explanation @36 :Text;  # Whole lines.
    listQueues @37 :Void;
    queues @38 :List(Client.Queue);  # Each is followed by its descendants.
    reload @39 :Void;
    done @40 :Void;  # Answers a request that has no other answer.
    printed @48 :Client.Printed;
    reattach @49 :Client.Printed;  # After the scheduler has restarted.
    retry @50 :UInt64;  # A job that failed or was cancelled. Answered by `submitted`.
    drain @51 :Text;  # A worker's name, as for the next two.
    undrain @52 :Text;
    revokeWorker @53 :Text;
    addUser @54 :Client.User;
    renewUser @55 :Client.User;
    revokeUser @56 :Text;
    listUsers @57 :Void;
    users @58 :List(Client.User);
    getTimeline @59 :UInt64;  # A job.
    timeline @60 :Client.Timeline;

    # A stored job's journal holds `report`, `lost`, `cancel`, `failure`, `moved`, `printed` and these.
    width @41 :Control.Width;
    interrupted @61 :Control.Report;  # A lease whose worker was lost.
  }
}
