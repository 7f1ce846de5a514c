//go:build linux && cgo

// libcontainer makes an ordinary user uid 0 of the container, where programs
// such as tar and postgres act as if they were root. So the guest nests a second
// user namespace that maps uid 0 back to the user's own ids. The kernel allows
// that only to a process with one thread, hence C, before Go starts.

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void fail(const char *step) {
	perror(step);
	_exit(1);
}

static void map_id(const char *file, const char *id) {
	int fd = open(file, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s 0 1\n", id) < 0 || close(fd) < 0)
		fail(file);
}

__attribute__((constructor)) static void take_identity(void) {
	const char *uid = getenv("_UNDERSTUDY_UID"), *gid = getenv("_UNDERSTUDY_GID");
	if (uid == NULL || gid == NULL || getpid() != 1)
		return;
	if (unshare(CLONE_NEWUSER) < 0)
		fail("nest a user namespace");
	map_id("/proc/self/uid_map", uid);
	map_id("/proc/self/gid_map", gid);

	// A new namespace comes with every capability.
	for (int cap = 0; prctl(PR_CAPBSET_READ, cap) >= 0; cap++)
		if (prctl(PR_CAPBSET_DROP, cap) < 0)
			fail("drop a capability");
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
	if (syscall(SYS_capset, &header, none) < 0)
		fail("drop the capabilities");
}
