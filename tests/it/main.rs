//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

mod packages;
mod packages_by_tools;
mod support;
