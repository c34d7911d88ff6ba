// The least that a process for each of a thousand jobs can cost: forks that do nothing.

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  for (int count = 0; count < 1000; count++) {
    pid_t child = fork();
    if (child < 0) return 1;
    if (child == 0) _exit(sleep(8));
  }
  puts("started");
  fflush(stdout);
  while (wait(NULL) > 0) {}
  return 0;
}
