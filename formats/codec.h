/* The codec that the user names for outputs, such as "zstd" or "Deflate:6". */
#pragma once

/* Whether `text` names this codec, with no level or one from 1 to `highest_level`. Null stands for
 * "none", and "gzip" for "deflate". `*level` gets the level, which is 1 if none is given. */
bool codec_matches(const char *text, const char *name, int highest_level, int *level);
