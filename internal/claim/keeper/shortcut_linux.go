package keeper

/*
#include <spawn.h>
#include <string.h>
#include <unistd.h>

// A job waits for the go-between, which would spend most of its life starting Go. So with glibc,
// which gives a constructor the arguments, its work is done before that. Elsewhere Main does it.
#ifdef __GLIBC__
__attribute__((constructor)) static void be_go_between(int argc, char **argv, char **environment) {
	if (argc >= 4 && strcmp(argv[0], "devtop-keeper-start") == 0) {
		pid_t keeper;
		argv[0] = "devtop-keeper";
		_exit(posix_spawn(&keeper, "/proc/self/exe", NULL, NULL, argv, environment) != 0);
	}
}
#endif
*/
import "C"
