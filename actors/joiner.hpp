#pragma once

#include "actors/worker_actor.hpp"
#include "wire/access.hpp"

namespace shoal::actors {

/// Brings a worker to its scheduler, again and again if need be: it enrols, dials, and opens the port on
/// which other workers fetch blocks.
class Joiner {
 public:
  struct Setup {
    wire::Access access;
    std::string name;
    /// By default it is opened on the address from which the scheduler is reached.
    Fd data_socket;
    std::optional<std::string> advertise;
    Address<KeeperActor::Message> keeper;
    Address<FeederActor::Message> feeder;
  };

  struct Start {
    Address<WorkerActor::Message> worker;
  };
  struct Dial {};
  struct Dialled {
    std::optional<wire::TlsContext> tls;  ///< With the worker's own certificate, once it has one.
    std::unique_ptr<wire::Stream> stream;
    std::string problem;  ///< If there is no stream.
  };
  using Message = std::variant<Start, Dial, Dialled>;

  Joiner(Runtime& runtime, Address<Message> self, Setup setup);

  void on(Start start);
  void on(Dial);
  void on(Dialled dialled);

 private:
  void open_data_port(int scheduler_socket);

  Runtime& runtime_;
  Address<Message> self_;
  Setup setup_;
  wire::TlsContext enrolment_;
  std::optional<Address<WorkerActor::Message>> worker_;
  std::optional<wire::TlsContext> tls_;
  std::string listen_host_;
  wire::Address data_address_;
  std::string last_problem_;
};

}  // namespace shoal::actors
