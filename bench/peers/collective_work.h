/* What Shoal's program and its peers all do around each call, so that only the calls differ. */
#pragma once

#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { batches = 3, max_small_bytes = 1024 };
static const size_t message_sizes[] = {8, 1 << 10, 64 << 10, 1 << 20, 16 << 20};

enum Call { round_trip, all_reduce, broadcast, all_to_all, calls };

static inline const char* call_name(int call) {
  static const char* const names[] = {"round_trip", "all_reduce", "broadcast", "all_to_all"};
  return names[call];
}

/* About 6 ms of calls. The count is even, since the root of a broadcast alternates. */
static inline long calls_in_batch(size_t bytes, int over_network, double scale) {
  const double seconds = (over_network ? 8e-6 : 5e-7) + (double)bytes / 5e9;
  return 2 + 2 * (long)(scale * 0.003 / seconds);
}

typedef double Doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t Words __attribute__((vector_size(32), aligned(8), may_alias));

/* Whole numbers, so that sums are exact. */
__attribute__((noinline)) static void write_message(double* values, size_t count, long seed) {
  const double first = (double)seed;
  Doubles next = {first, first + 1, first + 2, first + 3};
  size_t i = 0;
  for (; i + 16 <= count; i += 16, next += 16) {
    for (size_t part = 0; part < 4; ++part) *(Doubles*)(values + i + 4 * part) = next + (double)(4 * part);
  }
  for (; i < count; ++i) values[i] = first + (double)i;
}

/* Returns a checksum. */
__attribute__((noinline)) static uint64_t read_message(const double* values, size_t count) {
  Words sums = {0, 0, 0, 0};
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const Words* words = (const Words*)(values + i);
    sums += (words[0] + words[1]) + (words[2] + words[3]);
  }
  uint64_t sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (uint64_t word = 0; i < count; ++i, sum += word) memcpy(&word, values + i, sizeof word);
  return sum ^ sum >> 32;
}

static inline double seconds_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Maps two words that both ranks see, from a file of zeros: a counter, and rank 1's checksum. */
static inline long* map_counter(const char* path) {
  const int file = open(path, O_RDWR);
  void* counter = mmap(NULL, 2 * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (counter == MAP_FAILED) abort();
  close(file);
  return (long*)counter;
}

/* The seconds that a cache line takes to the other rank and back, which tell whether they share a cache. Both
 * ranks call it, and neither returns before the other has come. */
static inline double time_line(long* counter, int rank) {
  const int groups = 4, trips = 16;
  double least = 1;
  for (int group = 0; group < groups; ++group) {
    const double start = seconds_now();
    for (int trip = 0; trip < trips; ++trip) {
      long count = 0;
      while ((count = __atomic_load_n(counter, __ATOMIC_ACQUIRE)) % 2 != rank) continue;
      __atomic_store_n(counter, count + 1, __ATOMIC_RELEASE);
    }
    const double seconds = (seconds_now() - start) / trips;
    if (seconds < least) least = seconds;
  }
  return least;
}

/* Times batches of calls, after one that warms up. Rank 0 prints a line for each: its seconds a call, the
 * line's before and after it, and a checksum of what both ranks read. */
static inline void time_batches(FILE* out, int call, size_t bytes, const char* way, long* counter, int rank,
                                long turns, uint64_t (*run_once)(void* cell, long turn), void* cell) {
  for (int batch = 0; batch <= batches; ++batch) {
    const double line_before = time_line(counter, rank);
    const double start = seconds_now();
    uint64_t checksum = 0;
    for (long turn = 0; turn < turns; ++turn) checksum += run_once(cell, turn);
    const double seconds = (seconds_now() - start) / (double)turns;
    if (rank == 1) counter[1] = (long)checksum;
    const double line_after = time_line(counter, rank);
    if (batch > 0 && rank == 0)
      fprintf(out, "%s %zu %s %.4g %.3g %.3g %llu\n", call_name(call), bytes, way, seconds, line_before,
              line_after, (unsigned long long)checksum + counter[1]);
  }
}
