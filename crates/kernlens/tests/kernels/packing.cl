// Casts that lower the alignment that an access needs. They have a file of their own since they soften that check.
typedef uint __attribute__((aligned(1))) loose_uint;
typedef struct __attribute__((packed)) {
  uint first;
  uchar tag;
} Packed;

// launch: 1 / 1 <size=12 fill=0 dump>
// gives: 7 7 0
kernel void unaligned_on_purpose(global uint *out) {
  local uchar shared[16];
  uchar own[16] = {0};
  ((local Packed *)(shared + 1))->first = 7;
  out[0] = ((local Packed *)&shared[1])->first;
  out[1] = *(local loose_uint *)(shared + 1);
  out[2] = *(loose_uint *)&own[3];
}
