/* mpi_collectives OVER_NETWORK SCALE COUNTER_FILE
 * The counterpart of bench/collectives.cpp, for two ranks. It times each call at each size, in each way of
 * making it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "collective_work.h"

/* The last is only for all-reduce, which is otherwise in place. */
enum Way { blocking, persistent, two_buffers };
static const char* const way_names[] = {"blocking", "persistent", "two_buffers"};

struct Cell {
  enum Call call;
  enum Way way;
  int rank, count;
  double *in, *out;
  MPI_Request requests[2];
};

static void declare(struct Cell* c) {
  const MPI_Comm world = MPI_COMM_WORLD;
  if (c->call == round_trip) {
    MPI_Send_init(c->in, c->count, MPI_DOUBLE, !c->rank, 0, world, &c->requests[0]);
    MPI_Recv_init(c->out, c->count, MPI_DOUBLE, !c->rank, 0, world, &c->requests[1]);
  } else if (c->call == all_reduce) {
    MPI_Allreduce_init(MPI_IN_PLACE, c->in, c->count, MPI_DOUBLE, MPI_SUM, world, MPI_INFO_NULL, c->requests);
  } else if (c->call == broadcast) {
    for (int root = 0; root < 2; ++root)
      MPI_Bcast_init(c->in, c->count, MPI_DOUBLE, root, world, MPI_INFO_NULL, &c->requests[root]);
  } else {
    MPI_Alltoall_init(c->in, c->count, MPI_DOUBLE, c->out, c->count, MPI_DOUBLE, world, MPI_INFO_NULL,
                      c->requests);
  }
}

/* Runs a declared call, if this cell has them. */
static int restart(struct Cell* c, int which) {
  if (c->way != persistent) return 0;
  MPI_Start(&c->requests[which]);
  MPI_Wait(&c->requests[which], MPI_STATUS_IGNORE);
  return 1;
}

static uint64_t run_once(void* cell, long turn) {
  struct Cell* c = cell;
  const MPI_Comm world = MPI_COMM_WORLD;
  const long seed = turn + c->rank;
  if (c->call == round_trip) {
    uint64_t sum = 0;
    for (int sender = 0; sender < 2; ++sender) {
      if (sender == c->rank) {
        write_message(c->in, c->count, seed);
        if (!restart(c, 0)) MPI_Send(c->in, c->count, MPI_DOUBLE, !c->rank, 0, world);
      } else {
        if (!restart(c, 1)) MPI_Recv(c->out, c->count, MPI_DOUBLE, sender, 0, world, MPI_STATUS_IGNORE);
        sum = read_message(c->out, c->count);
      }
    }
    return sum;
  }
  if (c->call == all_reduce) {
    double* result = c->way == two_buffers ? c->out : c->in;
    write_message(c->in, c->count, seed);
    if (!restart(c, 0))
      MPI_Allreduce(result == c->in ? MPI_IN_PLACE : c->in, result, c->count, MPI_DOUBLE, MPI_SUM, world);
    return read_message(result, c->count);
  }
  if (c->call == broadcast) {
    const int root = turn % 2;
    if (root == c->rank) write_message(c->in, c->count, seed);
    if (!restart(c, root)) MPI_Bcast(c->in, c->count, MPI_DOUBLE, root, world);
    return root == c->rank ? 0 : read_message(c->in, c->count);
  }
  write_message(c->in, 2 * c->count, seed);
  if (!restart(c, 0)) MPI_Alltoall(c->in, c->count, MPI_DOUBLE, c->out, c->count, MPI_DOUBLE, world);
  return read_message(c->out, c->count) + read_message(c->out + c->count, c->count);
}

static double* allocate(size_t bytes, void** whole) {
  const size_t page = 4096;
  MPI_Alloc_mem(bytes + page, MPI_INFO_NULL, whole);
  return (double*)(((uintptr_t)*whole + page - 1) / page * page);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 4) MPI_Abort(MPI_COMM_WORLD, 2);
  long* counter = map_counter(argv[3]);
  struct Cell cell;
  MPI_Comm_rank(MPI_COMM_WORLD, &cell.rank);
  for (size_t size = 0; size < sizeof message_sizes / sizeof *message_sizes; ++size) {
    const size_t bytes = message_sizes[size];
    void *in, *out;
    cell.in = allocate(2 * bytes, &in);
    cell.out = allocate(2 * bytes, &out);
    cell.count = bytes / sizeof(double);
    for (cell.call = 0; cell.call < calls; ++cell.call) {
      for (cell.way = 0; cell.way <= (cell.call == all_reduce ? two_buffers : persistent); ++cell.way) {
        cell.requests[0] = cell.requests[1] = MPI_REQUEST_NULL;
        if (cell.way == persistent) declare(&cell);
        MPI_Barrier(MPI_COMM_WORLD);
        time_batches(stdout, cell.call, bytes, way_names[cell.way], counter, cell.rank,
                     calls_in_batch(bytes, atoi(argv[1]), atof(argv[2])), run_once, &cell);
        for (int which = 0; which < 2; ++which) {
          if (cell.requests[which] != MPI_REQUEST_NULL) MPI_Request_free(&cell.requests[which]);
        }
      }
    }
    MPI_Free_mem(in);
    MPI_Free_mem(out);
  }
  MPI_Finalize();
}
