// A static Linux program for linux.cpp.
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static __thread int local = 7;
static sigjmp_buf recovery;
static void* volatile faultAddress;
static volatile sig_atomic_t signals;

static int copy(FILE* file) {
  if (!file) return 1;
  for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
  return 0;
}

static void useMemory(void) {
  assert(++local == 8);
  char* block = malloc(1 << 20);
  void* neighbour = malloc(1 << 20);
  block[1000] = 42;
  block = realloc(block, 64 << 20);
  assert(block[1000] == 42 && neighbour);
  free(block);
  assert(malloc((size_t)1 << 40) == NULL);
  char* heap = sbrk(1 << 16);
  heap[(1 << 16) - 1] = 1;

  // li a0, N; ret
  unsigned* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int value = 1; value < 4; value++) {
    code[0] = 0x513 | value << 20;
    code[1] = 0x8067;
    __builtin___clear_cache((char*)code, (char*)(code + 2));
    for (int call = 0; call < 200; call++) assert(((int (*)(void))code)() == value);
  }
  assert(munmap(code, 4096) == 0 && mprotect(code, 4096, PROT_READ) == -1);
  assert(write(1, code, 4) == -1 && errno == EFAULT);
}

static void useManyMappings(void) {
  char *first = NULL, *page;
  int pages = 0;
  while ((page = mmap(first + 4096L * pages, 4096, pages % 2 ? PROT_READ : PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                      0)) != MAP_FAILED) {
    if (pages++ == 0) first = page;
  }
  assert(errno == ENOMEM && pages > 10000 && pages < 20000);
  assert(munmap(first, 4096L * pages) == 0 && mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == first);
}

static void useFiles(void) {
  char text[8] = {0};
  FILE* scratch = tmpfile();
  assert(fputs("abcdef", scratch) >= 0 && fseek(scratch, 2, SEEK_SET) == 0 && getc(scratch) == 'c');

  struct stat status;
  assert(stat("..", &status) == 0 && S_ISDIR(status.st_mode) && !opendir("..") && realpath("note.txt", NULL));

  assert(mkdir("made", 0777) == 0 && rename("note.txt", "made/moved.txt") == 0 && access("note.txt", F_OK) == -1);
  int file = open("made/moved.txt", O_RDWR);
  assert(fstat(file, &status) == 0 && status.st_size == 4 && S_ISREG(status.st_mode));
  char* mapped = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  mapped[0] = 'w';
  assert(munmap(mapped, 4) == 0 && munmap(mapped + 4096, 4096) == 0);
  assert(pread(file, text, 7, 0) == 4 && strcmp(text, "wept") == 0);

  struct dirent** entries;
  assert(scandir("made", &entries, NULL, alphasort) == 3 && strcmp(entries[2]->d_name, "moved.txt") == 0);
  assert(rmdir("made") == -1 && errno == ENOTEMPTY && chdir("made") == 0 && unlink("moved.txt") == 0);

  int ends[2];
  assert(pipe(ends) == 0 && write(ends[1], "xy", 2) == 2 && read(ends[0], text, 7) == 2 && text[1] == 'y');

  fd_set ready, exceptional;
  FD_ZERO(&ready);
  FD_SET(ends[1], &ready);
  exceptional = ready;
  assert(select(FD_SETSIZE, NULL, &ready, &exceptional, NULL) == 1);
  assert(FD_ISSET(ends[1], &ready) && !FD_ISSET(ends[1], &exceptional));
  assert(close(ends[1]) == 0 && select(FD_SETSIZE, NULL, &ready, NULL, NULL) == -1 && errno == EBADF);
}

static void listReplacedFolder(const char* replacement) {
  assert(mkdir("made", 0777) == 0);
  DIR* folder = opendir("made");
  assert(rmdir("made") == 0 && rename(replacement, "made") == 0);
  for (struct dirent* entry; (entry = readdir(folder));) puts(entry->d_name);
}

static void count(int signal) { signals += signal; }

static void recover(int signal, siginfo_t* info, void* context) {
  faultAddress = info->si_addr;
  siglongjmp(recovery, 1);
}

static int overflow(volatile char* above) {
  volatile char frame[512] = {*above};
  return overflow(frame) + frame[1];
}

static void useSignals(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  signal(SIGUSR1, count);
  sigprocmask(SIG_BLOCK, &set, NULL);
  assert(raise(SIGUSR1) == 0 && signals == 0);
  assert(sigprocmask(SIG_UNBLOCK, &set, NULL) == 0 && signals == SIGUSR1);

  signal(SIGALRM, count);
  signals = 0;
  alarm(5);
  while (!signals) continue;
  alarm(1);
  assert(sleep(10) >= 8 && signals == 2 * SIGALRM);

  static char spare[1 << 14];
  sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  if (!sigsetjmp(recovery, 1)) *(volatile char*)"constant" = 0;
  assert(strcmp(faultAddress, "constant") == 0);
  if (!sigsetjmp(recovery, 1)) exit(overflow(spare) + 1);
}

static long microseconds(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return now.tv_sec * 1000000 + now.tv_usec;
}

static void useTimer(void) {
  signal(SIGALRM, count);
  const long start = microseconds();
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  for (unsigned laps = 0; signals < 20 * SIGALRM; laps++) __asm__ volatile("" : "+r"(laps));
  assert(microseconds() - start >= 2000 && microseconds() - start < 2050);

  sigset_t set, none;
  sigemptyset(&none);
  set = none;
  sigaddset(&set, SIGALRM);
  sigprocmask(SIG_BLOCK, &set, NULL);
  assert(usleep(1000) == 0 && signals == 20 * SIGALRM && sigpending(&set) == 0 && sigismember(&set, SIGALRM));
  assert(pselect(0, NULL, NULL, NULL, &(struct timespec){1}, &none) == -1 && errno == EINTR && signals == 21 * SIGALRM);
  struct itimerval timer;
  assert(getitimer(ITIMER_REAL, &timer) == 0 && timer.it_interval.tv_usec == 100);
}

static void useClocks(void) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  usleep(1000000);
  select(0, NULL, NULL, NULL, &(struct timeval){0, 500000});
  clock_gettime(CLOCK_MONOTONIC, &after);
  const long elapsed = (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec;
  assert(elapsed > 1500000000 && elapsed < 1501000000 && time(NULL) > 1500000000);
  struct timespec nap = {0, 1000};
  assert(nanosleep(&nap, &nap) == 0 && nap.tv_nsec == 1000);
  sem_t never;
  const struct timespec deadline = {time(NULL) + 3};
  sem_init(&never, 0, 0);
  assert(sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT && time(NULL) == deadline.tv_sec);
}

__attribute__((noinline)) static void crash(volatile int* pointer) { *pointer = 1; }

static void inspectSelf(void) {
  pthread_attr_t attributes;
  void* base = NULL;
  size_t size = 0;
  assert(pthread_getattr_np(pthread_self(), &attributes) == 0 && pthread_attr_getstack(&attributes, &base, &size) == 0);
  assert((size_t)((char*)&size - (char*)base) < size && size > 7 << 20 && size <= 8 << 20);

  int policy = -1;
  struct sched_param priority = {1};
  assert(pthread_getschedparam(pthread_self(), &policy, &priority) == 0);
  assert(policy == SCHED_OTHER && priority.sched_priority == 0);
  assert(pthread_setschedparam(pthread_self(), policy, &priority) == 0);
  assert(sched_get_priority_min(SCHED_FIFO) == 1 && sched_get_priority_max(SCHED_RR) == 99);
  assert(kill(-getpgrp(), 0) == 0);

  int ends[2];
  char byte = 0;
  assert(pipe(ends) == 0 && dup2(ends[1], 20) == 20 && write(open("/dev/fd/20", O_WRONLY), "p", 1) == 1);
  assert(read(ends[0], &byte, 1) == 1 && byte == 'p');
  assert(dup2(open("note.txt", O_RDONLY), 21) == 21 && read(21, &byte, 1) == 1);
  assert(read(open("/proc/self/fd/21", O_RDONLY), &byte, 1) == 1 && byte == 'k');
}

static int countMatches(const char* pattern) {
  glob_t found;
  return glob(pattern, 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
}

int main(int argc, char** argv) {
  const char* task = argv[1];
  if (!strcmp(task, "echo")) {
    for (int index = 2; index < argc; index++) printf("%s|", argv[index]);
    return copy(stdin) + argc;
  }
  if (!strcmp(task, "entropy")) {
    unsigned long random;
    getrandom(&random, sizeof random, 0);
    printf("%lx %lx %ld %d %p", random, *(unsigned long*)getauxval(AT_RANDOM), clock(), getpid(), malloc(1));
  }
  if (!strcmp(task, "append")) {
    FILE* file = fopen(argv[2], "a");
    return !file || fputc('+', file) == EOF || fclose(file) || copy(fopen(argv[2], "r"));
  }
  if (!strcmp(task, "read")) return copy(fopen(argv[2], "r"));
  if (!strcmp(task, "remove")) return remove(argv[2]) != 0;
  if (!strcmp(task, "rename")) return rename(argv[2], argv[3]) != 0;
  if (!strcmp(task, "replace")) listReplacedFolder(argv[2]);
  if (!strcmp(task, "escape")) return socket(AF_UNIX, SOCK_STREAM, 0) != -1 || fork() != -1;
  if (!strcmp(task, "memory")) useMemory();
  if (!strcmp(task, "self")) inspectSelf();
  if (!strcmp(task, "glob")) return countMatches(argv[2]);
  if (!strcmp(task, "reserve"))
    return mmap(NULL, 1UL << 36, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
  if (!strcmp(task, "files")) useFiles();
  if (!strcmp(task, "signals")) useSignals();
  if (!strcmp(task, "mappings")) useManyMappings();
  if (!strcmp(task, "timer")) useTimer();
  if (!strcmp(task, "overflow")) return overflow(argv[0]);
  if (!strcmp(task, "clocks")) useClocks();
  if (!strcmp(task, "abort")) abort();
  if (!strcmp(task, "crash")) crash((int*)16);
  if (!strcmp(task, "pause")) pause();
}
