#include "cli/random.h"

#include <string.h>

#include "cli/buffers.h"
#include "cli/report.h"

enum { BYTES_PER_PIECE = 4 << 20 };

/* SplitMix64, which can start anywhere: any thread can make any part of a stream. */
static uint64_t random_bits(uint64_t stream, uint64_t index) {
  uint64_t x = stream + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
  x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
  return x ^ (x >> 31);
}

static uint64_t stream_of(uint64_t seed, const char *name) {
  for (; *name; name++) seed = random_bits(seed, (unsigned char)*name);
  return seed;
}

/* The float32 pattern of a fraction of so few binary digits that a narrower float holds it too. */
static uint32_t fraction(uint64_t bits, int digits) {
  const float value = (float)(int32_t)(bits >> (64 - digits)) / (float)(1 << digits);
  uint32_t pattern;
  memcpy(&pattern, &value, sizeof pattern);
  return pattern;
}

static uint64_t float64_fraction(uint64_t bits) {
  const double value = (double)(int64_t)(bits >> 11) * 0x1p-53;
  uint64_t pattern;
  memcpy(&pattern, &value, sizeof pattern);
  return pattern;
}

static uint32_t float16_fraction(uint64_t bits) {
  const uint32_t pattern = fraction(bits, 11);
  return pattern ? (pattern >> 13) - ((127 - 15) << 10) : 0;
}

/* The bit pattern of one real number. */
static uint64_t random_pattern(graphrun_dtype dtype, uint64_t bits) {
  switch (dtype) {
  case GRAPHRUN_BOOL: return bits >> 63;
  case GRAPHRUN_FLOAT16: return float16_fraction(bits);
  case GRAPHRUN_BFLOAT16: return fraction(bits, 8) >> 16;
  case GRAPHRUN_FLOAT32: return fraction(bits, 24);
  case GRAPHRUN_FLOAT64: return float64_fraction(bits);
  default: return (bits >> 32) * 10 >> 32;
  }
}

static void fill_piece(void *data, graphrun_dtype dtype, uint64_t stream, size_t start,
                       size_t end) {
  const size_t size = graphrun_dtype_size(dtype);
  for (size_t i = start / size; i < end / size; i++) {
    const uint64_t pattern = random_pattern(dtype, random_bits(stream, i));
    switch (size) {
    case 1: ((uint8_t *)data)[i] = (uint8_t)pattern; break;
    case 2: ((uint16_t *)data)[i] = (uint16_t)pattern; break;
    case 4: ((uint32_t *)data)[i] = (uint32_t)pattern; break;
    default: ((uint64_t *)data)[i] = pattern;
    }
  }
}

static graphrun_dtype real_part_of(graphrun_dtype dtype) {
  if (dtype == GRAPHRUN_COMPLEX64) return GRAPHRUN_FLOAT32;
  return dtype == GRAPHRUN_COMPLEX128 ? GRAPHRUN_FLOAT64 : dtype;
}

static int threads_for(size_t bytes, const Arguments *arguments) {
  if (bytes <= BYTES_PER_PIECE) return 1;
  graphrun_machine machine;
  graphrun_machine_get(&machine);
  const int asked = arguments->options.threads;
  return asked && asked < machine.threads ? asked : machine.threads;
}

static void fill(const Port *input, const Arguments *arguments) {
  const uint64_t stream = stream_of(arguments->random.value, input->element->name);
  const size_t bytes = type_bytes(input->type);
#pragma omp parallel for schedule(static) num_threads(threads_for(bytes, arguments))
  for (size_t start = 0; start < bytes; start += BYTES_PER_PIECE) {
    const size_t end = bytes - start > BYTES_PER_PIECE ? start + BYTES_PER_PIECE : bytes;
    fill_piece(input->tensor->data, real_part_of(input->type->dtype), stream, start, end);
  }
}

/* The declared shape names the dimensions that -p can set. */
static void announce(const Port *input) {
  const char *declared = input->element->shape;
  char message[2048];
  snprintf(message, sizeof message, "%s is random: %s %s%s%s", input->element->name,
           graphrun_dtype_name(input->type->dtype),
           spell_shape(input->type->rank, input->type->shape).text, declared ? " for " : "",
           declared ? declared : "");
  report_remark(message);
}

bool job_randomise_unbound(Job *job, const Arguments *arguments, Error *error) {
  for (size_t i = 0; i < job->inputs.count; i++) {
    const Port input = job_port(job, &job->inputs, i);
    if (input.file) continue;
    if (!port_allocate(&input, error)) return false;
    if (!arguments->quiet && !arguments->json) announce(&input);
    fill(&input, arguments);
  }
  return true;
}
