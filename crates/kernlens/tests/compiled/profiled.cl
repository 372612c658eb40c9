// profile-1.json belongs to this text, so a change here needs a copy.
kernel void k(global int *all, int n) {
  int id = get_global_id(0), i = 0;
  volatile global int *a = all + 10 * id;
  if (id == 42) a[0] = 777777;
  for (int j = 0; j < n; j++) a[j] += 3;
  a[1] = 888888;
  while (i < id % 10 && a[i] != 0) i++;
  i = 0;
  do {
    a[2] = i++;
  } while (i < 3);
  for (;;) { if (++i > 6) break; }
  switch (id % 4) {
  case 0: a[3] = 1; break;
  case 1: a[4] = 2; break;
  default: a[5] = 3;
  }
}
