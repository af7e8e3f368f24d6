/* mpi_write FILE TILES CALL_WORDS
 * Rank r writes word 3r of each tile of six 64-bit words, collectively and CALL_WORDS at a time. Each word holds
 * its index. Prints the seconds from opening the file to having closed it. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc != 4) MPI_Abort(MPI_COMM_WORLD, 2);
  const long tiles = atol(argv[2]), call_words = atol(argv[3]);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  uint64_t *words = malloc(sizeof *words * call_words);
  MPI_Datatype tile;
  MPI_Type_create_resized(MPI_UINT64_T, 0, 6 * sizeof *words, &tile);
  MPI_Type_commit(&tile);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 3 * rank * sizeof *words, MPI_UINT64_T, tile, "native", MPI_INFO_NULL);
  for (long at = 0; at < tiles; at += call_words) {
    const int count = tiles - at < call_words ? tiles - at : call_words;
    for (int i = 0; i < count; ++i) words[i] = 6 * (at + i) + 3 * rank;
    MPI_File_write_at_all(file, at, words, count, MPI_UINT64_T, MPI_STATUS_IGNORE);
  }
  MPI_File_close(&file);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%.6f\n", MPI_Wtime() - start);

  free(words);
  MPI_Finalize();
}
