/* bare_collectives SCALE COUNTER_FILE
 * The machine's limit for bench/collectives.cpp: two processes do the same writing and reading in one shared
 * mapping, with a counter each and no library. It prints what mpi_collectives.c does. */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collective_work.h"

enum { huge_page_bytes = 2 << 20, buffer_bytes = 32 << 20 };

struct Side {
  _Alignas(huge_page_bytes) double values[buffer_bytes / sizeof(double)];
  _Alignas(128) atomic_long steps;
};

struct Cell {
  enum Call call;
  size_t count;
};

static int rank;
static struct Side *own, *other;

/* Returns once both have come this far. */
static void meet(void) {
  static long steps;
  atomic_store_explicit(&own->steps, ++steps, memory_order_release);
  while (atomic_load_explicit(&other->steps, memory_order_acquire) < steps) continue;
}

static uint64_t pass(int sender, size_t count, long turn) {
  if (sender == rank) write_message(own->values, count, turn + rank);
  meet();
  return sender == rank ? 0 : read_message(other->values, count);
}

static uint64_t run_once(void* cell, long turn) {
  const enum Call call = ((struct Cell*)cell)->call;
  const size_t count = ((struct Cell*)cell)->count;
  if (call == broadcast) return pass(turn % 2, count, turn);
  if (call == round_trip) {
    const uint64_t sum = pass(0, count, turn);
    return sum + pass(1, count, turn);
  }
  write_message(own->values, call == all_to_all ? 2 * count : count, turn + rank);
  meet();
  if (call == all_to_all) {
    const uint64_t sum =
        read_message(own->values + rank * count, count) + read_message(other->values + rank * count, count);
    meet();
    return sum;
  }
  double* restrict mine = own->values + rank * count / 2, * restrict theirs =
                                                              other->values + rank * count / 2;
  for (size_t i = 0; i < count / 2; ++i) mine[i] = theirs[i] = mine[i] + theirs[i];
  meet();
  return read_message(own->values, count);
}

int main(int argc, char** argv) {
  char* area = mmap(NULL, 3 * sizeof *own, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct Side* sides =
      mmap(area + -(uintptr_t)area % huge_page_bytes, 2 * sizeof *own, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
  if (argc != 3 || area == MAP_FAILED || sides == MAP_FAILED) return 2;
  const int collapse = 25; /* MADV_COLLAPSE, which older C libraries lack. */
  madvise(sides, 2 * sizeof *own, collapse);
  long* counter = map_counter(argv[2]);
  const pid_t child = fork();
  if (child < 0) return 1;
  rank = child == 0;
  own = &sides[rank];
  other = &sides[!rank];
  for (size_t size = 0; size < sizeof message_sizes / sizeof *message_sizes; ++size) {
    const size_t bytes = message_sizes[size];
    if (bytes <= max_small_bytes) continue;
    for (struct Cell cell = {0, bytes / sizeof(double)}; cell.call < calls; ++cell.call) {
      time_batches(stdout, cell.call, bytes, "in_place", counter, rank,
                   calls_in_batch(bytes, 0, atof(argv[1])), run_once, &cell);
    }
  }
  wait(NULL);
}
