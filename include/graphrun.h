/* graphrun: runs a graph of tensor operations over arrays of any size, in one fused pass.
 *
 * Load or build a graph, plan it once for given input types and shapes, then run the plan as often
 * as you like, on your own buffers or on files.
 *
 * A call that can fail returns a status and, if `error` is not NULL, explains a failure there. No
 * call keeps a pointer that it was given unless it says so. Every `free` accepts NULL. The library
 * never prints or exits, and leaves signal handlers, the locale and the floating-point mode as it
 * found them. */
#ifndef GRAPHRUN_H
#define GRAPHRUN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define GRAPHRUN_VERSION "0.1.0"
#define GRAPHRUN_MAX_RANK 32

/* The version of the library in use, which may be newer than this header's. */
const char *graphrun_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum graphrun_status {
  GRAPHRUN_OK,
  GRAPHRUN_ERROR_USAGE,   /* a bad option, or a tensor that does not match the graph or the plan */
  GRAPHRUN_ERROR_GRAPH,   /* the graph cannot be read, or does not make sense */
  GRAPHRUN_ERROR_FILE,    /* a tensor file cannot be read or written */
  GRAPHRUN_ERROR_FAULT,   /* an overflow, a division by zero or a bad index in the data */
  GRAPHRUN_ERROR_BACKEND, /* no backend can do the work, or one failed */
  GRAPHRUN_ERROR_MEMORY,
  GRAPHRUN_CANCELLED
} graphrun_status;

typedef struct graphrun_error {
  graphrun_status status;
  char message[2048]; /* names the cause and the place; no final newline */
} graphrun_error;

/* ---- Tensors --------------------------------------------------------------------------------- */

typedef enum graphrun_dtype {
  GRAPHRUN_NO_DTYPE,
  GRAPHRUN_BOOL,
  GRAPHRUN_INT8,
  GRAPHRUN_INT16,
  GRAPHRUN_INT32,
  GRAPHRUN_INT64,
  GRAPHRUN_UINT8,
  GRAPHRUN_UINT16,
  GRAPHRUN_UINT32,
  GRAPHRUN_UINT64,
  GRAPHRUN_FLOAT16,
  GRAPHRUN_BFLOAT16,
  GRAPHRUN_FLOAT32,
  GRAPHRUN_FLOAT64,
  GRAPHRUN_COMPLEX64,
  GRAPHRUN_COMPLEX128
} graphrun_dtype;

/* NumPy's name for the type, and the bytes in one element. NULL and 0 for what is no type. */
const char *graphrun_dtype_name(graphrun_dtype dtype);
size_t graphrun_dtype_size(graphrun_dtype dtype);

/* An output in brief. Range and mean leave out NaN and invalid elements, are NaN if that leaves
 * nothing, and describe the magnitudes of complex values. Values are given as text, so that they
 * are exact in every type. */
typedef struct graphrun_summary {
  char minimum[64], maximum[64];
  double mean;
  int64_t nan_count, invalid_count;
  int corner_count;    /* 0 for an empty output or an `extract`, 1 at rank 0, 2 at rank 1, else 4 */
  char corners[4][64]; /* [0, .., 0], [0, .., -1], [-1, .., 0], [-1, .., -1] */
} graphrun_summary;

/* Where one input or output is. Set one of `file`, `summary`, and `dtype` with the fields that
 * follow it. All zeros stands for the `file` attribute in the graph. */
typedef struct graphrun_tensor {
  const char *file;
  graphrun_summary *summary; /* outputs only: the run fills this, and keeps no elements */

  graphrun_dtype dtype;
  int rank;
  const int64_t *shape;
  const int64_t *strides; /* in bytes, of any sign; NULL means C order */
  void *data;             /* element [0, .., 0], at any alignment; planning does not read it */
  bool byte_swapped;      /* inputs only: not in this machine's byte order */
  bool on_cuda;           /* `data` is on a device; it and the strides are aligned to a scalar */
  int cuda_device;        /* which one, as CUDA numbers them */

  int64_t length; /* set by a run for an `extract` output: the elements that it produced */
} graphrun_tensor;

/* ---- Graphs ---------------------------------------------------------------------------------- */

typedef struct graphrun_graph graphrun_graph;

typedef enum graphrun_kind {
  GRAPHRUN_INPUT,
  GRAPHRUN_CONST,
  GRAPHRUN_PARAM,
  GRAPHRUN_NODE,
  GRAPHRUN_OUTPUT
} graphrun_kind;

/* The attributes of one element, spelled as in a graph file. NULL leaves one out. */
typedef struct graphrun_element {
  const char *name, *dtype, *shape, *value;
  const char *op, *inputs, *expr, *overflow, *backends;
  const char *file, *valid, *nodata, *format, *offset, *byteorder;
} graphrun_element;

/* Each of these three hands the caller a graph to free, or NULL on failure. The `file` attributes
 * of a loaded graph are relative to its folder; those of the others, to the working directory. */
graphrun_status graphrun_graph_load(const char *path, graphrun_graph **graph,
                                    graphrun_error *error);
graphrun_status graphrun_graph_parse(const char *xml, size_t size, graphrun_graph **graph,
                                     graphrun_error *error);
graphrun_status graphrun_graph_create(const char *name, graphrun_graph **graph,
                                      graphrun_error *error);
void graphrun_graph_free(graphrun_graph *graph);

/* Elements may come in any order: names are resolved by planning. */
graphrun_status graphrun_graph_add(graphrun_graph *graph, graphrun_kind kind,
                                   const graphrun_element *element, graphrun_error *error);

/* Adds statements such as "d = a - b; ratio = d / (a + b)", parted by semicolons or newlines. Each
 * is an output, or a node if its name starts with an underscore; a bare expression is the output
 * "result". Names that are still undefined become inputs, so add params first. */
graphrun_status graphrun_graph_add_statements(graphrun_graph *graph, const char *statements,
                                              graphrun_error *error);

/* Elements of each kind are numbered in the order written. The arrays of inputs and outputs that
 * planning and running take are in that order. What these calls return lives as long as the graph,
 * and an element's `file` is a path that can be opened from the working directory. */
const char *graphrun_graph_name(const graphrun_graph *graph);
size_t graphrun_graph_count(const graphrun_graph *graph, graphrun_kind kind);
const graphrun_element *graphrun_graph_element(const graphrun_graph *graph, graphrun_kind kind,
                                               size_t index);
/* On failure the message offers the nearest name. */
graphrun_status graphrun_graph_find(const graphrun_graph *graph, graphrun_kind kind,
                                    const char *name, size_t *index, graphrun_error *error);

/* ---- Ranks ----------------------------------------------------------------------------------- */

/* The processes that Open MPI's mpirun or Slurm's srun has started together. With them in its
 * options, a batch hands its jobs to the ranks, and a run splits its windows among them. Every rank
 * must then make the same calls of graphrun_run and graphrun_batch_run, on the thread that joined,
 * and gets the same status. The loss of a rank ends them all. */
typedef struct graphrun_ranks graphrun_ranks;

/* Gives NULL to a process on its own. Fails in one of several that cannot reach the others, or if
 * their `purpose`, which is any bytes, differs. Starts MPI unless the program has; then leaving
 * ends it. */
graphrun_status graphrun_ranks_join(const void *purpose, size_t size, graphrun_ranks **ranks,
                                    graphrun_error *error);
/* These three accept NULL. */
void graphrun_ranks_leave(graphrun_ranks *ranks);
int graphrun_ranks_number(const graphrun_ranks *ranks);
/* After a step that each rank takes alone, such as planning: gives every rank the first `error`
 * whose status is not GRAPHRUN_OK, so that none waits for one that has given up. */
graphrun_status graphrun_ranks_agree(const graphrun_ranks *ranks, graphrun_error *error);

/* ---- Plans ----------------------------------------------------------------------------------- */

typedef struct graphrun_plan graphrun_plan;

typedef struct graphrun_setting {
  const char *name, *value;
} graphrun_setting;

typedef enum graphrun_compile {
  GRAPHRUN_COMPILE_OFF,  /* never start a compiler */
  GRAPHRUN_COMPILE_AUTO, /* compile in the background once the work will repay it */
  GRAPHRUN_COMPILE_WAIT  /* compile before the first run */
} graphrun_compile;

/* All zeros gives the defaults. */
typedef struct graphrun_options {
  const graphrun_setting *params; /* values of params, or sizes of named dimensions */
  size_t param_count;
  const graphrun_setting *nodata; /* of inputs or outputs; the value "none" removes one */
  size_t nodata_count;
  const char *window;   /* "100:200, 0:512": compute only this part of each output */
  const char *backends; /* "cuda cpu": use no others */
  const char *overflow; /* "error", "wrap" or "saturate", for nodes that name no mode */
  int threads;          /* 0: one for each core that this process may use */
  int64_t memory;       /* bytes; 0: half of what is free */
  graphrun_compile compile;
  bool pin_threads;     /* bind workers to cores for the length of a run */
  bool map_files;       /* faster, but an input that is cut short meanwhile raises SIGBUS */
  bool assume_unbound;  /* plan inputs without data as declared: float32 and some size by default */
  const char *compress; /* "deflate", "none" ...: the codec of output files that can have one */
  /* Or NULL. A plan keeps them, and its outputs must then be summaries, or .npy or raw files. */
  const graphrun_ranks *ranks;
} graphrun_options;

/* Types the graph for these inputs. `inputs` may be NULL if the graph names a file for each, and
 * `options` may be NULL. The graph must outlive the plan, and not change meanwhile. */
graphrun_status graphrun_plan_create(const graphrun_graph *graph, const graphrun_tensor *inputs,
                                     const graphrun_options *options, graphrun_plan **plan,
                                     graphrun_error *error);
void graphrun_plan_free(graphrun_plan *plan);

typedef struct graphrun_type {
  graphrun_dtype dtype;
  int rank;
  const int64_t *shape;
  const char *nodata;   /* what marks an invalid element, or NULL if there can be none */
  bool variable_length; /* an `extract`: shape[0] is the most that it can produce */
} graphrun_type;

/* What these return lives as long as the plan. */
const graphrun_type *graphrun_plan_input(const graphrun_plan *plan, size_t index);
const graphrun_type *graphrun_plan_output(const graphrun_plan *plan, size_t index);

typedef struct graphrun_trace graphrun_trace;

/* Watches a run. `progress` is called now and then on the thread that started the run, with the
 * fraction done; returning false cancels the run. Short runs may never call it. Any field may be
 * NULL. */
typedef struct graphrun_monitor {
  bool (*progress)(void *context, double done);
  void *context;
  graphrun_trace *trace; /* gets the run's timeline */
  /* For buffers on a CUDA device: a stream of its primary context, or NULL for the default one. The
   * run's work follows what the stream holds, and may still be in it when the run returns. */
  void *cuda_stream;
} graphrun_monitor;

/* Runs the plan on tensors of the planned types and shapes. Many threads may run one plan at once.
 * The first run on each combination of strides prepares for it; later ones on buffers allocate
 * nothing. `inputs` or `outputs` may be NULL if the graph names their files; `monitor` may be NULL.
 *
 * An output buffer may be an input's very buffer, and the result is as if it were not; any other
 * overlap is refused. After a failure, output buffers hold anything and output files are as they
 * were before. */
graphrun_status graphrun_run(const graphrun_plan *plan, const graphrun_tensor *inputs,
                             graphrun_tensor *outputs, const graphrun_monitor *monitor,
                             graphrun_error *error);

/* ---- Batches --------------------------------------------------------------------------------- */

/* One graph over many files. A pattern is a FILE or FILE:NAME with wildcards: "in/{id}_B4.TIF".
 * There is a job for each row of the list, or else for each set of values that the inputs' patterns
 * match. The values of params may have wildcards too. */
typedef struct graphrun_batch {
  const char *const *inputs, *const *outputs; /* a pattern or NULL for each; either may be NULL */
  const char *list;       /* a CSV file with a column for each input, output or param, or NULL */
  int shard, shard_count; /* do only this share, from 0, of the jobs; a count of 0 is all */
  bool force;             /* redo the jobs that are up to date */
  bool dry_run;           /* only report the jobs: write nothing */
  bool summarise; /* outputs without a file; or they are not computed, unless none has one */
} graphrun_batch;

typedef enum graphrun_job_state {
  GRAPHRUN_JOB_PENDING, /* in a dry run: it would run */
  GRAPHRUN_JOB_DONE,    /* its outputs are in place and on the disk */
  GRAPHRUN_JOB_SKIPPED, /* it was up to date */
  GRAPHRUN_JOB_FAILED   /* its outputs are as they were */
} graphrun_job_state;

typedef struct graphrun_job {
  const char *id; /* its wildcards' values, or its row's `id` or line */
  graphrun_job_state state;
  const graphrun_error *error;             /* NULL unless it failed */
  const graphrun_tensor *inputs, *outputs; /* each has its `file` or `summary`, or neither */
  const graphrun_setting *params;
  size_t param_count;
} graphrun_job;

typedef struct graphrun_tally {
  int64_t jobs, done, skipped, failed;
} graphrun_tally;

/* Both are called on the thread that started the batch, and either may be NULL. `report` gets each
 * job once it is settled, which lasts only for the call. `progress` is as for a run. Among ranks,
 * only the first gets reports and counts the jobs. */
typedef struct graphrun_batch_monitor {
  void (*report)(void *context, const graphrun_job *job);
  bool (*progress)(void *context, const graphrun_tally *tally, double done);
  void *context;
} graphrun_batch_monitor;

/* Runs every job that is not up to date, within the threads and memory of `options`, and makes the
 * folders that its outputs need. If jobs fail, the others still run, and the status is that of the
 * first to fail. A batch that is refused runs nothing and tallies no jobs. All but the first two
 * arguments may be NULL. */
graphrun_status graphrun_batch_run(const graphrun_graph *graph, const graphrun_batch *batch,
                                   const graphrun_options *options,
                                   const graphrun_batch_monitor *monitor, graphrun_tally *tally,
                                   graphrun_error *error);

/* ---- Memory on a CUDA device ----------------------------------------------------------------- */

/* For callers that use no other CUDA library. The memory is ready for what the stream does next. */
graphrun_status graphrun_cuda_allocate(int device, size_t bytes, void *stream, void **data,
                                       graphrun_error *error);
/* The first waits for all the device's work. The second is for memory that only the stream uses. */
void graphrun_cuda_free(int device, void *data);
void graphrun_cuda_free_in_stream(int device, void *data, void *stream);
/* Returns once the stream's work is done. */
graphrun_status graphrun_cuda_wait(int device, void *stream, graphrun_error *error);

/* ---- Looking inside -------------------------------------------------------------------------- */

/* One fused pass over an iteration space. */
typedef struct graphrun_stage {
  const char *backend, *reason;
  size_t node_count, read_count, write_count;
  const char *const *nodes;
  const char *const *reads, *const *writes; /* inputs, consts, outputs and intermediates */
  int rank;
  const int64_t *shape, *window;
  int64_t windows;
  size_t instructions;
  int threads;
} graphrun_stage;

/* Calls `visit` with each stage, in order, that a run on these tensors would have. Nothing is
 * written. An input or output with no place at all is taken to be a buffer in C order. What a
 * visitor is given, here and below, lasts only for that call. */
graphrun_status graphrun_plan_stages(const graphrun_plan *plan, const graphrun_tensor *inputs,
                                     const graphrun_tensor *outputs,
                                     void (*visit)(void *context, const graphrun_stage *stage),
                                     void *context, graphrun_error *error);

/* Something that a worker or a device's queue did. Its texts live as long as the graph. */
typedef struct graphrun_span {
  const char *track;  /* "worker", "opencl upload" ... */
  int track_number;   /* which worker, or which device */
  int stage;          /* from 0, in the order of graphrun_plan_stages */
  const char *action; /* "compute", "read", "upload" ... */
  int64_t start, end; /* in nanoseconds since the trace was made */
} graphrun_span;

typedef struct graphrun_timeline {
  const graphrun_span *spans; /* in no set order; the trace owns them */
  size_t count, dropped;
} graphrun_timeline;

/* A trace keeps the first `capacity` spans of the runs whose monitors name it, and counts the rest.
 * Read it once those runs have returned. */
graphrun_status graphrun_trace_create(size_t capacity, graphrun_trace **trace,
                                      graphrun_error *error);
graphrun_timeline graphrun_trace_timeline(const graphrun_trace *trace);
void graphrun_trace_free(graphrun_trace *trace);

typedef struct graphrun_op {
  const char *name, *group;
  const char *parameters; /* "x, pos, len, signed=False" */
  const char *aliases;    /* parted by spaces; may be empty */
  const char *types;      /* the kinds that it takes: "bool integer float complex" */
} graphrun_op;

/* Describes operation number `index`; false once past the last. The strings are static. */
bool graphrun_op_at(size_t index, graphrun_op *op);

typedef struct graphrun_backend {
  const char *name;
  bool present;
  char detail[256]; /* what it runs on, or why it is absent */
} graphrun_backend;

/* Describes backend number `index`, in order of priority; false once past the last. */
bool graphrun_backend_at(size_t index, graphrun_backend *backend);

typedef struct graphrun_device {
  const char *name, *pci_address; /* static; the address may be empty */
  int64_t bytes;
  bool is_cpu;
  bool has_float64, has_subnormals, has_exact_division; /* or it is not given work that needs it */
  const char *flaw; /* static: why it is given no work at all; or NULL */
} graphrun_device;

/* Describes device number `index` of backend number `backend`; false once past the last. */
bool graphrun_device_at(size_t backend, size_t index, graphrun_device *device);

/* The part of the machine that this process may use. */
typedef struct graphrun_machine {
  int packages, numa_nodes, cores, cpus;
  int threads;            /* a large run's default, after any CPU quota */
  int64_t cache_bytes[3]; /* one L1 data, L2 and L3 cache */
  int64_t free_bytes;
} graphrun_machine;

void graphrun_machine_get(graphrun_machine *machine);

typedef struct graphrun_numa_node {
  int number; /* the system's */
  int64_t bytes;
  char cpus[256]; /* those that this process may use: "0-31,64-95" */
} graphrun_numa_node;

/* Describes NUMA node number `index`; false once past the last. */
bool graphrun_numa_node_at(size_t index, graphrun_numa_node *node);

/* One tensor in a file. */
typedef struct graphrun_stored {
  const char *name; /* empty in a format that holds one tensor */
  const char *format;
  graphrun_type type;
  const graphrun_setting *tags; /* whatever else the file says: order, byte order ... */
  size_t tag_count;
} graphrun_stored;

graphrun_status graphrun_file_list(const char *path,
                                   void (*visit)(void *context, const graphrun_stored *tensor),
                                   void *context, graphrun_error *error);

/* Writes bytes as an output is written: a failure leaves an earlier file as it was. */
graphrun_status graphrun_file_write(const char *path, const void *data, size_t size,
                                    graphrun_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
