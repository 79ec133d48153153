// GCC deletes the volatile store, because the initialiser has cleared those bytes already.
struct job {
  int id;
  volatile int state;
  volatile short result;
};

int main(void) {
  struct job job = {0};
  job.state = 0;
  return 0;
}
