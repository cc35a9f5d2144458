/* OpenVINO IR, versions 10 and 11: turns the layers of a net into the elements of its graph. */
#pragma once

#include "formats/openvino/net.h"

/* Once `net_read_element` has had the whole file. */
bool net_import(Net *net, Error *error);
