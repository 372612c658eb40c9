#include "check.h"
#include <algorithm>
#include <cmath>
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

int main() {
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
