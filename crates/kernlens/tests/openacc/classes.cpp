#include "check.h"
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace shapes {
struct Point { float x, y; };
constexpr int COUNT = 50;
inline void grow(Point &point, const float &by) { point.x += by; }
} // namespace shapes

struct Field {
  explicit Field(int n) : size(n), cells(new double[n]) {
#pragma acc enter data copyin(this) create(cells[0:size])
  }
  ~Field() {
#pragma acc exit data delete(cells[0:size], this)
  }
  double fill(const double &value) {
    double sum = 0;
#pragma acc parallel loop present(cells) reduction(+ : sum)
    for (int i = 0; i < size; ++i) sum += cells[i] = std::max(std::sqrt(value), 1.0);
    return sum;
  }
  int size;
  double *cells;
};

static void limits() {
  using std::numeric_limits;
  double real[4];
  long whole[3];
#pragma acc serial
  {
    real[0] = -numeric_limits<double>::lowest(), real[1] = numeric_limits<float>::max();
    real[2] = numeric_limits<float>::epsilon(), real[3] = -numeric_limits<double>::infinity();
    whole[0] = numeric_limits<int>::min(), whole[1] = numeric_limits<long>::max();
    whole[2] = numeric_limits<unsigned>::max();
  }
  CHECK(real[0] == __DBL_MAX__ && real[1] == __FLT_MAX__ && real[2] == __FLT_EPSILON__ && real[3] == -INFINITY);
  CHECK(whole[0] == -2147483648 && whole[1] == __LONG_MAX__ && whole[2] == 4294967295);
}

int main() {
  limits();
  std::vector<shapes::Point> points(shapes::COUNT);
  std::vector<float> out(points.size());
  shapes::Point *first = points.data();
#pragma acc parallel loop copy(first[0:points.size()]) copyout(out.data()[0:out.size()])
  for (std::size_t i = 0; i < out.size(); i++) {
    auto &point = first[i];
    shapes::grow(point, static_cast<float>(i));
    shapes::Point copy = point;
    out.data()[i] = std::abs(-copy.x);
  }
  CHECK(points[7].x == 7 && out[49] == 49 && Field(10).fill(9) == 30);
  puts("done");
}
