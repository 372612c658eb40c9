// Launches supplied.cl's x86 object as supplied.sim does.
#include <stdint.h>
#include <stdio.h>

struct kernlens_range { uint64_t dimensions, global[3], local[3], offset[3]; };
void supplied_launch(void *const *arguments, const struct kernlens_range *range);

int main(void) {
  int wrong[2] = {0, 0}, data[140], table[4] = {0, 1, 2, 3}, *pointers[] = {wrong, data, table};
  for (int i = 0; i < 140; i++) data[i] = i;
  uint64_t local_bytes = 280;
  supplied_launch((void *[]){&pointers[0], &pointers[1], &local_bytes, &pointers[2]},
                  &(struct kernlens_range){2, {30, 14, 1}, {10, 7, 1}, {0, 0, 0}});
  printf("%d %d", wrong[0], wrong[1]);
}
