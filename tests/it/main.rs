//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

mod support;
