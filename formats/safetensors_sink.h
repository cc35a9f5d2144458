/* Writes safetensors files. */
#pragma once

#include "formats/container.h"

ContainerCreator safetensors_create;
