/* Puts the drafts of many units in place at once. */
#pragma once

#include "batch/places.h"
#include "batch/unit.h"

/* First their data reaches the disk, then they are recorded, and then they get their names. A
 * record whose output never got its name matches no file, so no moment is a bad one to be killed. A
 * unit that cannot be committed fails. */
void commit_units(Unit *units);

/* Makes the names durable as well. */
bool commit_folders(const Folders *folders, Error *error);
