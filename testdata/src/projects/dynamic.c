// The start of a message that AdaptiveCpp's header puts into a program that uses dynamic functions.
const char *message(void) { return "dynamic_function: Could not resolve "; }
