/* mpi_views FILE BLOCK STRIDE CALL_WORDS COLLECTIVE
 * The ranks add up the first BLOCK of every STRIDE 64-bit words, through an MPI-IO view and CALL_WORDS at a
 * time. Prints the seconds from opening the file to having the sum, and the sum. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc != 6) MPI_Abort(MPI_COMM_WORLD, 2);
  const long block = atol(argv[2]), stride = atol(argv[3]), call_words = atol(argv[4]);
  const int collective = atoi(argv[5]);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  uint64_t *words = malloc(sizeof *words * call_words);
  MPI_Datatype run, tile;
  MPI_Type_contiguous(block, MPI_UINT64_T, &run);
  MPI_Type_create_resized(run, 0, sizeof *words * stride, &tile);
  MPI_Type_commit(&tile);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  MPI_File file;
  MPI_Offset bytes;
  MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_get_size(file, &bytes);
  /* The file holds a whole number of tiles for each rank. */
  const long own_bytes = bytes / ranks, visible = own_bytes / sizeof *words / stride * block;
  MPI_File_set_view(file, rank * own_bytes, MPI_UINT64_T, tile, "native", MPI_INFO_NULL);
  uint64_t own_sum = 0, sum = 0;
  for (long at = 0; at < visible; at += call_words) {
    const int count = visible - at < call_words ? visible - at : call_words;
    (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, at, words, count, MPI_UINT64_T,
                                                           MPI_STATUS_IGNORE);
    for (int i = 0; i < count; ++i) own_sum += words[i];
  }
  MPI_Reduce(&own_sum, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%.6f %" PRIu64 "\n", MPI_Wtime() - start, sum);

  MPI_File_close(&file);
  free(words);
  MPI_Finalize();
}
