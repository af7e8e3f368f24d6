/* bare_sockets SCALE COUNTER_FILE
 * The machine's limit for bench/collectives.cpp over TCP: two processes do the same writing and reading around
 * one unpaced loopback connection, with no library and no headers. It prints what mpi_collectives.c does. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "collective_work.h"

enum { chunk_values = 32 << 10, pipe_bytes = 1 << 20, buffer_bytes = 32 << 20 };

struct Cell {
  enum Call call;
  size_t count;
  int by_pages; /* The socket gets the sender's own pages, and no copy. */
};

static int rank, connection, pipe_ends[2];
static double *in, *out;

static size_t moved(ssize_t count) {
  if (count == 0) abort();
  return count < 0 ? 0 : (size_t)count;
}

static void exchange(int by_pages, const void* from, size_t to_send, void* into, size_t to_receive) {
  for (size_t sent = 0, piped = 0, received = 0; sent < to_send || received < to_receive;) {
    const struct iovec unsent = {(char*)from + sent, to_send - sent};
    if (sent < to_send && by_pages) {
      if (piped == sent) piped += moved(vmsplice(pipe_ends[1], &unsent, 1, SPLICE_F_NONBLOCK));
      sent += moved(splice(pipe_ends[0], NULL, connection, NULL, piped - sent, SPLICE_F_NONBLOCK));
    } else if (sent < to_send) {
      sent += moved(send(connection, unsent.iov_base, unsent.iov_len, 0));
    }
    if (received < to_receive)
      received += moved(recv(connection, (char*)into + received, to_receive - received, 0));
  }
  char taken = 0;
  if (by_pages) exchange(0, &taken, to_receive != 0, &taken, to_send != 0);
}

static uint64_t pass(const struct Cell* c, int sender, double* into, long turn) {
  const size_t bytes = c->count * sizeof(double);
  if (sender == rank) write_message(in, c->count, turn + rank);
  exchange(c->by_pages, in, sender == rank ? bytes : 0, into, sender == rank ? 0 : bytes);
  return sender == rank ? 0 : read_message(into, c->count);
}

static uint64_t run_once(void* cell, long turn) {
  const struct Cell* c = cell;
  const size_t count = c->count;
  if (c->call == broadcast) return pass(c, turn % 2, in, turn);
  if (c->call == round_trip) {
    const uint64_t sum = pass(c, 0, out, turn);
    return sum + pass(c, 1, out, turn);
  }
  write_message(in, c->call == all_to_all ? 2 * count : count, turn + rank);
  if (c->call == all_to_all) {
    const size_t bytes = count * sizeof(double);
    memcpy(out + rank * count, in + rank * count, bytes);
    exchange(c->by_pages, in + !rank * count, bytes, out + !rank * count, bytes);
    return read_message(out, count) + read_message(out + count, count);
  }
  const size_t each = count < chunk_values ? count : chunk_values;
  for (double* chunk = in; chunk < in + count; chunk += each) {
    exchange(c->by_pages, chunk, each * sizeof(double), out, each * sizeof(double));
    for (size_t i = 0; i < each; ++i) chunk[i] += out[i];
  }
  return read_message(in, count);
}

int main(int argc, char** argv) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), caller = socket(AF_INET, SOCK_STREAM, 0), on = 1;
  if (argc != 3 || bind(listener, &address, size) || listen(listener, 1) ||
      getsockname(listener, &address, &size) || connect(caller, &address, size))
    return 2;
  long* counter = map_counter(argv[2]);
  const pid_t child = fork();
  rank = child == 0;
  connection = rank ? caller : accept(listener, NULL, NULL);
  if (child < 0 || pipe(pipe_ends) || fcntl(pipe_ends[0], F_SETPIPE_SZ, pipe_bytes) < 0 ||
      fcntl(connection, F_SETFL, O_NONBLOCK) ||
      setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
      setsockopt(connection, IPPROTO_TCP, TCP_CONGESTION, "reno", 4))
    return 1;
  in = aligned_alloc(4096, buffer_bytes);
  out = aligned_alloc(4096, buffer_bytes);
  for (size_t index = 0; index < sizeof message_sizes / sizeof *message_sizes; ++index) {
    const size_t bytes = message_sizes[index];
    for (int by_pages = 0; by_pages <= (bytes > max_small_bytes); ++by_pages) {
      for (struct Cell cell = {0, bytes / sizeof(double), by_pages}; cell.call < calls; ++cell.call) {
        time_batches(stdout, cell.call, bytes, by_pages ? "pages" : "copied", counter, rank,
                     calls_in_batch(bytes, 1, atof(argv[1])), run_once, &cell);
      }
    }
  }
  wait(NULL);
}
