int __nvJitLinkCreate_12_4(void);
int cusparseCreate(void) { return __nvJitLinkCreate_12_4(); }
