/* Writes .npz files. */
#pragma once

#include "formats/container.h"

#define NPZ_MEMBER_EXTENSION ".npy"

ContainerCreator npz_create;
