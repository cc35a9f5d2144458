/* What the library can say of itself and the machine. */
#include <string.h>

#include "backends/backend.h"
#include "backends/device/devices.h"
#include "ops/op.h"
#include "scheduler/topology.h"

const char *graphrun_version(void) {
  return GRAPHRUN_VERSION;
}

const char *graphrun_dtype_name(graphrun_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT ? dtype_name(dtype) : nullptr;
}

size_t graphrun_dtype_size(graphrun_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT ? (size_t)dtype_size(dtype) : 0;
}

static const char *kinds_in_words(Kind kinds) {
  switch (kinds) {
  case KIND_UNSIGNED: return "uint8";
  case KINDS_INTEGER: return "integer";
  case KINDS_EXACT: return "bool integer";
  case KINDS_REAL: return "bool integer float";
  case KINDS_NUMBER: return "integer float complex";
  default: return "bool integer float complex";
  }
}

bool graphrun_op_at(size_t index, graphrun_op *op) {
  const char *group;
  const Op *found = op_at(index, &group);
  if (found)
    *op = (graphrun_op){found->name, group, found->parameters, found->aliases ? found->aliases : "",
                        kinds_in_words(found->kinds)};
  return found != nullptr;
}

static BackendId backend_by_priority(size_t index) {
  return (BackendId)(BACKEND_COUNT - 1 - index);
}

bool graphrun_backend_at(size_t index, graphrun_backend *backend) {
  if (index >= BACKEND_COUNT) return false;
  const BackendId id = backend_by_priority(index);
  Label detail = {""};
  *backend = (graphrun_backend){backend_name(id), backend_get(id)->probe(&detail)};
  memcpy(backend->detail, detail.text, sizeof backend->detail);
  return true;
}

bool graphrun_device_at(size_t backend, size_t index, graphrun_device *device) {
  if (backend >= BACKEND_COUNT) return false;
  const Devices devices = devices_of(backend_by_priority(backend));
  if (index >= (size_t)devices.count) return false;
  const Device *found = &devices.at[index];
  *device = (graphrun_device){found->name,
                              found->pci_address,
                              found->memory_bytes,
                              found->is_cpu,
                              found->capabilities & CAPABILITY_FLOAT64,
                              found->capabilities & CAPABILITY_SUBNORMALS,
                              found->capabilities & CAPABILITY_EXACT_DIVISION,
                              found->flaw};
  return true;
}

void graphrun_machine_get(graphrun_machine *machine) {
  *machine = *machine_get();
}

bool graphrun_numa_node_at(size_t index, graphrun_numa_node *node) {
  return index < (size_t)machine_get()->numa_nodes && machine_node_at((int)index, node);
}
