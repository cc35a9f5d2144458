/* GDAL passes over many failures of the system: it takes a sidecar or a chunk that it cannot open
 * for one that is not there, and makes zeros of what it cannot read. So its calls to the C library
 * are watched, whichever driver makes them. Outside a GdalCall they only pass through. */
#pragma once

/* Call it once, when GDAL is loaded. On failure, errno holds the cause. */
bool file_calls_watch(void);
