// EXPECT: gcc-12 -O2 => clean
// EXPECT: clang-22 -O2 => clean
// WHY: The callee initialises its caller's variable, and GCC stores the volatile member together with a plain one.

struct Request {
  volatile unsigned done = 0;
  unsigned id = 0;
  unsigned spare[4] = {};
};
volatile unsigned output;

[[gnu::noinline]] void serve(Request& request) { request.done = request.id; }

static Request make(unsigned id) {
  Request request;
  request.id = id;
  return request;
}

int main() {
  for (unsigned id = 0; id < 3; id++) {
    Request request = make(id);
    serve(request);
    output = request.done;
  }
}
