#include "cluster/open_mpi.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/library.h"

/* clang-format off */
#define MPI_FUNCTIONS(X) \
  X(Initialized) X(Finalized) X(Init_thread) X(Finalize) \
  X(Comm_dup) X(Comm_split_type) X(Comm_free) X(Comm_rank) X(Comm_size) X(Comm_set_errhandler) \
  X(Ibarrier) X(Test) X(Bcast) X(Allreduce) X(Send) X(Iprobe) X(Recv) X(Get_count)
/* clang-format on */

#define MEMBER(name) typeof(MPI_##name) *name;
static struct {
  MPI_FUNCTIONS(MEMBER)
  /* MPI_COMM_WORLD and the like, whose macros would need the library at link time. */
  MPI_Comm world;
  MPI_Info no_info;
  MPI_Errhandler errors_are_fatal;
  MPI_Datatype byte, int64;
  MPI_Op least, bitwise_or;
} mpi;

#define SYMBOL(name) {"MPI_" #name, &mpi.name},
static const Symbol symbols[] = {{"ompi_mpi_comm_world", &mpi.world},
                                 {"ompi_mpi_info_null", &mpi.no_info},
                                 {"ompi_mpi_errors_are_fatal", &mpi.errors_are_fatal},
                                 {"ompi_mpi_byte", &mpi.byte},
                                 {"ompi_mpi_int64_t", &mpi.int64},
                                 {"ompi_mpi_op_min", &mpi.least},
                                 {"ompi_mpi_op_bor", &mpi.bitwise_or},
                                 MPI_FUNCTIONS(SYMBOL){}};
static Library library = {MPI_SONAME, "Open MPI (openmpi-bin)", symbols};

/* MPI counts in ints, and may keep a copy of what it combines. */
enum { LARGEST_PIECE = 16 << 20, TAG = 0 };

typedef struct MpiRanks {
  Ranks ranks;
  MPI_Comm all; /* our own, so that the program's messages and ours cannot meet */
  bool ends_mpi;
} MpiRanks;

static MPI_Comm all_of(const Ranks *ranks) {
  return ((const MpiRanks *)ranks)->all;
}

static int piece_at(size_t start, size_t size) {
  return (int)min64((int64_t)(size - start), LARGEST_PIECE);
}

static void meet(const Ranks *ranks) {
  MPI_Request request;
  mpi.Ibarrier(all_of(ranks), &request);
  for (int tries = 0, met = 0; !met; tries += tries < INT32_MAX) {
    ranks_pause(tries);
    mpi.Test(&request, &met, MPI_STATUS_IGNORE);
  }
}

static void broadcast(const Ranks *ranks, int root, void *data, size_t size) {
  for (size_t start = 0; start < size; start += LARGEST_PIECE)
    mpi.Bcast((char *)data + start, piece_at(start, size), mpi.byte, root, all_of(ranks));
}

static void take_least(const Ranks *ranks, int64_t *values, int count) {
  mpi.Allreduce(MPI_IN_PLACE, values, count, mpi.int64, mpi.least, all_of(ranks));
}

static void merge_bits(const Ranks *ranks, void *data, size_t size) {
  for (size_t start = 0; start < size; start += LARGEST_PIECE)
    mpi.Allreduce(MPI_IN_PLACE, (char *)data + start, piece_at(start, size), mpi.byte,
                  mpi.bitwise_or, all_of(ranks));
}

static void send_to(const Ranks *ranks, int to, const void *data, size_t size) {
  mpi.Send(data, (int)size, mpi.byte, to, TAG, all_of(ranks));
}

/* The first probe may only bring in what the second then finds. */
static int64_t poll_any(const Ranks *ranks, int *from, void *data, size_t capacity) {
  MPI_Status status;
  int found = 0, size = 0;
  for (int tries = 0; !found && tries < 2; tries++)
    mpi.Iprobe(MPI_ANY_SOURCE, TAG, all_of(ranks), &found, &status);
  if (!found) return -1;
  *from = status.MPI_SOURCE;
  mpi.Recv(data, (int)capacity, mpi.byte, *from, TAG, all_of(ranks), &status);
  mpi.Get_count(&status, mpi.byte, &size);
  return size;
}

static void leave(Ranks *ranks) {
  MpiRanks *own = (MpiRanks *)ranks;
  mpi.Comm_free(&own->all);
  if (own->ends_mpi) mpi.Finalize();
  free(own);
}

static const RankMethods methods = {meet,    broadcast, take_least, merge_bits,
                                    send_to, poll_any,  leave};

/* A launcher may bind each rank to cores of its own, to a socket with others, or not at all. */
static void meet_neighbours(MpiRanks *own) {
  Ranks *ranks = &own->ranks;
  MPI_Comm host;
  mpi.Comm_split_type(own->all, MPI_COMM_TYPE_SHARED, 0, mpi.no_info, &host);
  mpi.Comm_rank(host, &ranks->number_on_host);
  mpi.Comm_size(host, &ranks->count_on_host);
  cpu_set_t mine[8] = {}, theirs[8];
  sched_getaffinity(0, sizeof mine, mine);
  for (int other = 0; other < ranks->count_on_host; other++) {
    const bool is_me = other == ranks->number_on_host;
    mpi.Bcast(is_me ? mine : theirs, sizeof mine, mpi.byte, other, host);
    if (!is_me) CPU_AND_S(sizeof mine, theirs, theirs, mine);
    ranks->cpu_sharers += is_me || CPU_COUNT_S(sizeof mine, theirs) > 0;
  }
  mpi.Comm_free(&host);
}

Ranks *open_mpi_join(Error *error) {
  if (!library_load(&library, error)) return nullptr;
  int started = 0, ended = 0, provided = 0;
  mpi.Initialized(&started);
  mpi.Finalized(&ended);
  if (ended) {
    error_format(error, GRAPHRUN_ERROR_USAGE, "MPI has ended, and cannot start again");
    return nullptr;
  }
  MpiRanks *own = allocate(sizeof *own, error);
  if (!own) return nullptr;
  *own = (MpiRanks){{&methods}, .ends_mpi = !started};
  if (!started) mpi.Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  mpi.Comm_dup(mpi.world, &own->all);
  mpi.Comm_set_errhandler(own->all, mpi.errors_are_fatal);
  mpi.Comm_rank(own->all, &own->ranks.number);
  mpi.Comm_size(own->all, &own->ranks.count);
  meet_neighbours(own);
  return &own->ranks;
}
