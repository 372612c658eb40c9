// options: -cl-std=CLC++2021

int seven() { return 7; }
template <typename T> struct Limits {
  static inline T most = seven();
};
inline int least = seven() - 2;

// launch: 1 / 1 <size=8 fill=0 dump>
// gives: 7 5
kernel void are_initialised_before_the_launch(global int *out) { out[0] = Limits<int>::most, out[1] = least; }
