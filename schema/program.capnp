# What a user's program says that it offers. services/api/shoal/program.hpp documents the fields.
@0xc6b8e1d47a20f935;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("shoal::msg");

using Files = import "files.capnp";

struct Program {
  struct Operator {
    struct Input {
      name @0 :Text;
      required @1 :Bool;
    }

    name @0 :Text;
    options @1 :List(Text);
    output @2 :Files.RecordFormat;
    givesPairs @3 :Bool;
    union {
      readsInput @4 :Bool;  # A streaming operator.
      inputs @5 :List(Input);  # A gang operator.
    }
  }

  operators @0 :List(Operator);
  formats @1 :List(Text);
  objection @2 :Text;  # To the options of the call that it was asked about.
}
