float helper(float);
void scale(float *p) { *p = helper(*p); }
