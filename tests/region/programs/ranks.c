/* Rank N takes 1000 * (N + 1) page faults. With an argument, rank 0 then aborts the job. */
#include <hwcounters.h>
#include <mpi.h>

#include "pages.h"

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hwcounters_region_push("work");
    touch_pages(1000 * (rank + 1));
    hwcounters_region_pop();
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && rank == 0) return 3;
    return MPI_Finalize();
}
