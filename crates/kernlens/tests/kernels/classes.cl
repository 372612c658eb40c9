// options: -cl-std=CLC++2021

namespace maths {
template <typename T, int N> struct Array {
  T items[N];
  T &operator[](int index) { return items[index]; }
  template <typename F> T fold(T total, F step) const {
    for (auto &item : items) total = step(total, item);
    return total;
  }
};
} // namespace maths

// launch: 2 / 2 <size=8 fill=0 dump>
// gives: 6 12
kernel void templates_and_lambdas(global int *out) {
  int scale = get_global_id(0) + 1;
  maths::Array<int, 3> numbers;
  for (int i = 0; i < 3 - BUG; i++) numbers[i] = i + 1;
  int sum = numbers.fold(0, [&](int total, int item) { return total + item * scale; });
  out[get_global_id(0)] = sum; // expect: uninitialized
}

struct Counter {
  int count;
  Counter(int start) : count(start * 2) {}
};
struct Guard : Counter {
  global int *log;
  Guard(global int *log) : Counter(4), log(log) {}
  ~Guard() { *log = count; }
};
Counter shared(21);

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 42 9
kernel void constructors_and_destructors(global int *out) {
  out[0] = shared.count;
  Guard guard(out + 1);
  guard.count++;
}

enum class Side : char { left = 1, right };
struct Range {
  int low, high;
};
constexpr Range around(int middle) { return {middle - 1, middle + 1}; }
const int &same(const int &value) { return value; }

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 4 6 2
kernel void references(global int *out) {
  auto [low, high] = around(out[0] + 5);
  const int &kept = BUG ? same(low + 0) : low;
  out[0] = kept, out[1] = high, out[2] = static_cast<int>(Side::right); // expect: dangling-pointer
}

struct Top {
  int shared = 3;
};
struct Left : virtual Top {
  int left = 4;
};
struct Right : virtual Top {
  int right = 5;
};
struct Diamond : Left, Right {
  int next() {
    static Counter calls(10);
    return calls.count++;
  }
};

// launch: 1 / 1 <size=16 fill=0 dump>
// gives: 7 5 20 21
kernel void virtual_bases_and_static_locals(global int *out) {
  Diamond diamond;
  Right &right = diamond;
  int Right::*member = &Right::right;
  static_cast<Left &>(diamond).shared += diamond.left;
  out[0] = right.shared, out[1] = right.*member, out[2] = diamond.next(), out[3] = diamond.next();
}
