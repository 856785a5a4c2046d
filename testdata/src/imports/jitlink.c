// Like nvJitLink, it gains an entry point with each release.
int __nvJitLinkCreate_12_1(void) { return 0; }
#ifdef NEWER
int __nvJitLinkCreate_12_4(void) { return 0; }
#endif
