#include "formats/group_sync.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/arithmetic.h"

/* A whole file system includes what others have written, which a few files should not wait for. */
enum { FEW_FILES = 4 };

/* On others, such as FUSE's, syncfs may succeed having done nothing. */
static bool can_sync_whole(int descriptor) {
  enum { ZFS_SUPER_MAGIC = 0x2fc12fc1 };
  static const uint32_t kinds[] = {EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                   F2FS_SUPER_MAGIC,      ZFS_SUPER_MAGIC, NFS_SUPER_MAGIC,
                                   OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC};
  struct statfs system;
  if (fstatfs(descriptor, &system) != 0) return false;
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if ((uint32_t)system.f_type == kinds[i]) return true;
  return false;
}

static bool flush_device(GroupSync *group, int descriptor, dev_t device) {
  for (int i = 0; i < group->device_count; i++)
    if (group->devices[i] == device) return true;
  if (group->device_count == COUNT_OF(group->devices) || !can_sync_whole(descriptor) ||
      syncfs(descriptor) != 0)
    return false;
  group->devices[group->device_count++] = device;
  return true;
}

/* After the flush there is nothing to wait for, but this is how to learn that a write was lost. */
static bool was_written(int descriptor) {
  return sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_AFTER) == 0;
}

bool group_sync(GroupSync *group, int descriptor) {
  struct stat info;
  if (group->file_count > FEW_FILES && fstat(descriptor, &info) == 0 &&
      flush_device(group, descriptor, info.st_dev))
    return was_written(descriptor);
  return fsync(descriptor) == 0;
}
