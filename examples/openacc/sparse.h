/* A banded matrix in compressed rows, with 4 to 19 entries in each. */
typedef struct {
  int rows, entries, *starts, *columns;
  float *values;
} Matrix;

static inline Matrix banded(int rows) {
  Matrix m = {rows, 0, (int *)malloc((rows + 1L) * sizeof(int)), (int *)malloc(20L * rows * sizeof(int)), noisy(20L * rows, 7)};
  for (int row = 0; row < rows; row++) {
    m.starts[row] = m.entries;
    for (int k = 0; k < 4 + (int)(16 * noise(row)); k++) m.columns[m.entries++] = (row + k * k) % rows;
  }
  m.starts[rows] = m.entries;
  return m;
}
