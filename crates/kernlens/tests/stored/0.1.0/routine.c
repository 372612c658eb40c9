typedef struct { int by; } Step;
#pragma acc routine seq
void add(int *to, const Step *step) { *to += step->by; }
